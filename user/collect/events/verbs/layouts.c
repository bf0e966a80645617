// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/events/verbs/layouts.h"

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>

/* clang-format off */
#define MEMBER_IF(when, argument, type, member) \
	{ ARG_##argument, IN_BODY, offsetof(struct ib_uverbs_##type, member), \
	  sizeof(((struct ib_uverbs_##type *)0)->member), when }
#define MEMBER(argument, type, member) MEMBER_IF(0, argument, type, member)
/* For a member that has the argument's name. */
#define SAME_IF(when, type, member) MEMBER_IF(when, member, type, member)
#define SAME(type, member) SAME_IF(0, type, member)
#define ATTR(argument, id) ATTRIBUTE(argument, UVERBS_ATTR_##id)

#define COMMAND(command, fields) { { IB_USER_VERBS_CMD_##command, 0, 0, 0 }, false, fields }
#define EXTENDED(command, fields) { { IB_USER_VERBS_EX_CMD_##command, 0, 0, 0 }, true, fields }
#define METHOD(object, method, fields) \
	{ { NO_COMMAND, UVERBS_OBJECT_##object, UVERBS_METHOD_##method, 0 }, false, fields }

#define CAPS(type) \
	SAME(type, max_send_wr), SAME(type, max_recv_wr), SAME(type, max_send_sge), \
	SAME(type, max_recv_sge), SAME(type, max_inline_data)
#define NEW_QP(type) \
	CAPS(type), SAME(type, qp_type), SAME(type, sq_sig_all), SAME(type, is_srq), \
	MEMBER(pd, type, pd_handle), MEMBER(send_cq, type, send_cq_handle), \
	MEMBER(recv_cq, type, recv_cq_handle), MEMBER(srq, type, srq_handle)
#define NEW_CQ(type) SAME(type, cqe), SAME(type, comp_vector), SAME(type, comp_channel)
#define NEW_SRQ(type) \
	SAME(type, max_wr), SAME(type, max_sge), SAME(type, srq_limit), MEMBER(pd, type, pd_handle)
#define POST(type) SAME(type, wr_count), SAME(type, sge_count)
#define CHANGE(bit, member) SAME_IF(QP_##bit, modify_qp, member)
#define PATH(argument, member) MEMBER_IF(QP_AV, argument, modify_qp, dest.member)
#define AH(argument, member) MEMBER(argument, create_ah, attr.member)

/* These three arrays each serve two commands that start alike. */
static const struct field modify_qp[] = {
	MEMBER(qp, modify_qp, qp_handle), SAME(modify_qp, attr_mask),
	CHANGE(STATE, qp_state), CHANGE(CUR_STATE, cur_qp_state), CHANGE(PORT, port_num),
	CHANGE(PKEY_INDEX, pkey_index), CHANGE(QKEY, qkey), CHANGE(PATH_MTU, path_mtu),
	CHANGE(RQ_PSN, rq_psn), CHANGE(SQ_PSN, sq_psn), CHANGE(DEST_QPN, dest_qp_num),
	CHANGE(MAX_QP_RD_ATOMIC, max_rd_atomic), CHANGE(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
	CHANGE(MIN_RNR_TIMER, min_rnr_timer), CHANGE(TIMEOUT, timeout),
	CHANGE(RETRY_CNT, retry_cnt), CHANGE(RNR_RETRY, rnr_retry),
	CHANGE(PATH_MIG_STATE, path_mig_state), CHANGE(ALT_PATH, alt_port_num),
	CHANGE(ALT_PATH, alt_pkey_index), CHANGE(ALT_PATH, alt_timeout),
	MEMBER_IF(QP_ACCESS_FLAGS, access, modify_qp, qp_access_flags),
	SAME_IF(QP_RATE_LIMIT, ex_modify_qp, rate_limit),
	PATH(dgid, dgid), PATH(dlid, dlid), PATH(is_global, is_global), PATH(ah_port_num, port_num),
	PATH(sl, sl), PATH(static_rate, static_rate), PATH(src_path_bits, src_path_bits),
	PATH(traffic_class, traffic_class), PATH(flow_label, flow_label),
	PATH(hop_limit, hop_limit), PATH(gid_index, sgid_index), {},
};
static const struct field mcast[] = {
	MEMBER(qp, attach_mcast, qp_handle), MEMBER(mgid, attach_mcast, gid),
	SAME(attach_mcast, mlid), {},
};
static const struct field post[] = { MEMBER(qp, post_send, qp_handle), POST(post_send), {} };
/* A method that destroys an object has its handle as the first attribute. */
static const struct field destroy[] = { ATTRIBUTE(handle, 0), {} };
static const struct field nothing[] = { {} };

static const struct layout layouts[] = {
	COMMAND(GET_CONTEXT, nothing),
	METHOD(DEVICE, GET_CONTEXT, nothing),
	COMMAND(QUERY_DEVICE, nothing),
	EXTENDED(QUERY_DEVICE, FIELDS(SAME(ex_query_device, comp_mask))),
	COMMAND(QUERY_PORT, FIELDS(SAME(query_port, port_num))),
	METHOD(DEVICE, QUERY_PORT, FIELDS(ATTR(port_num, QUERY_PORT_PORT_NUM))),
	METHOD(DEVICE, QUERY_GID_ENTRY, FIELDS(
		ATTR(port_num, QUERY_GID_ENTRY_PORT), ATTR(gid_index, QUERY_GID_ENTRY_GID_INDEX),
		ATTR(flags, QUERY_GID_ENTRY_FLAGS))),
	METHOD(DEVICE, QUERY_GID_TABLE, FIELDS(
		ATTR(entry_size, QUERY_GID_TABLE_ENTRY_SIZE), ATTR(flags, QUERY_GID_TABLE_FLAGS))),
	METHOD(ASYNC_EVENT, ASYNC_EVENT_ALLOC, nothing),

	COMMAND(ALLOC_PD, nothing),
	COMMAND(DEALLOC_PD, FIELDS(MEMBER(handle, dealloc_pd, pd_handle))),
	METHOD(PD, PD_DESTROY, destroy),
	COMMAND(OPEN_XRCD, FIELDS(SAME(open_xrcd, fd), MEMBER(flags, open_xrcd, oflags))),
	COMMAND(CLOSE_XRCD, FIELDS(MEMBER(handle, close_xrcd, xrcd_handle))),
	METHOD(XRCD, XRCD_DESTROY, destroy),

	COMMAND(REG_MR, FIELDS(
		MEMBER(address, reg_mr, start), SAME(reg_mr, length), MEMBER(iova, reg_mr, hca_va),
		MEMBER(access, reg_mr, access_flags), MEMBER(pd, reg_mr, pd_handle))),
	COMMAND(REREG_MR, FIELDS(
		MEMBER(handle, rereg_mr, mr_handle), MEMBER(attr_mask, rereg_mr, flags),
		MEMBER_IF(REREG_NEW_MEMORY, address, rereg_mr, start),
		SAME_IF(REREG_NEW_MEMORY, rereg_mr, length),
		MEMBER_IF(REREG_NEW_MEMORY, iova, rereg_mr, hca_va),
		MEMBER_IF(REREG_NEW_ACCESS, access, rereg_mr, access_flags),
		MEMBER_IF(REREG_NEW_PD, pd, rereg_mr, pd_handle))),
	METHOD(MR, REG_DMABUF_MR, FIELDS(
		ATTR(fd, REG_DMABUF_MR_FD), ATTR(offset, REG_DMABUF_MR_OFFSET),
		ATTR(length, REG_DMABUF_MR_LENGTH), ATTR(iova, REG_DMABUF_MR_IOVA),
		ATTR(access, REG_DMABUF_MR_ACCESS_FLAGS), ATTR(pd, REG_DMABUF_MR_PD_HANDLE))),
	{ { NO_COMMAND, UVERBS_OBJECT_MR, METHOD_REG_MR, 0 }, false, FIELDS(
		ATTRIBUTE(address, REG_MR_ADDRESS), ATTRIBUTE(length, REG_MR_LENGTH),
		ATTRIBUTE(iova, REG_MR_IOVA), ATTRIBUTE(access, REG_MR_ACCESS),
		ATTRIBUTE(fd, REG_MR_FD), ATTRIBUTE(offset, REG_MR_FD_OFFSET),
		ATTRIBUTE(pd, REG_MR_PD)) },
	METHOD(MR, DM_MR_REG, FIELDS(
		ATTR(offset, REG_DM_MR_OFFSET), ATTR(length, REG_DM_MR_LENGTH),
		ATTR(access, REG_DM_MR_ACCESS_FLAGS), ATTR(pd, REG_DM_MR_PD_HANDLE),
		ATTR(dm, REG_DM_MR_DM_HANDLE))),
	METHOD(MR, ADVISE_MR, FIELDS(
		ATTR(advice, ADVISE_MR_ADVICE), ATTR(flags, ADVISE_MR_FLAGS),
		ATTR(pd, ADVISE_MR_PD_HANDLE))),
	METHOD(MR, QUERY_MR, FIELDS(ATTR(handle, QUERY_MR_HANDLE))),
	COMMAND(DEREG_MR, FIELDS(MEMBER(handle, dereg_mr, mr_handle))),
	METHOD(MR, MR_DESTROY, destroy),
	COMMAND(ALLOC_MW, FIELDS(SAME(alloc_mw, mw_type), MEMBER(pd, alloc_mw, pd_handle))),
	COMMAND(DEALLOC_MW, FIELDS(MEMBER(handle, dealloc_mw, mw_handle))),
	METHOD(MW, MW_DESTROY, destroy),
	METHOD(DM, DM_ALLOC, FIELDS(
		ATTR(length, ALLOC_DM_LENGTH), ATTR(log_alignment, ALLOC_DM_ALIGNMENT))),
	METHOD(DM, DM_FREE, destroy),

	COMMAND(CREATE_COMP_CHANNEL, nothing),
	COMMAND(CREATE_CQ, FIELDS(NEW_CQ(create_cq))),
	EXTENDED(CREATE_CQ, FIELDS(
		NEW_CQ(ex_create_cq), SAME(ex_create_cq, flags), SAME(ex_create_cq, comp_mask))),
	METHOD(CQ, CQ_CREATE, FIELDS(
		ATTR(cqe, CREATE_CQ_CQE), ATTR(comp_vector, CREATE_CQ_COMP_VECTOR),
		ATTR(comp_channel, CREATE_CQ_COMP_CHANNEL), ATTR(flags, CREATE_CQ_FLAGS))),
	COMMAND(RESIZE_CQ, FIELDS(SAME(resize_cq, cqe), MEMBER(handle, resize_cq, cq_handle))),
	EXTENDED(MODIFY_CQ, FIELDS(
		MEMBER(handle, ex_modify_cq, cq_handle), SAME(ex_modify_cq, attr_mask),
		MEMBER(cq_count, ex_modify_cq, attr.cq_count),
		MEMBER(cq_period, ex_modify_cq, attr.cq_period))),
	COMMAND(POLL_CQ, FIELDS(MEMBER(handle, poll_cq, cq_handle), MEMBER(cqe, poll_cq, ne))),
	COMMAND(REQ_NOTIFY_CQ, FIELDS(
		MEMBER(handle, req_notify_cq, cq_handle), SAME(req_notify_cq, solicited_only))),
	COMMAND(DESTROY_CQ, FIELDS(MEMBER(handle, destroy_cq, cq_handle))),
	METHOD(CQ, CQ_DESTROY, destroy),

	COMMAND(CREATE_QP, FIELDS(NEW_QP(create_qp))),
	EXTENDED(CREATE_QP, FIELDS(
		NEW_QP(ex_create_qp), SAME(ex_create_qp, comp_mask),
		MEMBER(flags, ex_create_qp, create_flags), SAME(ex_create_qp, source_qpn))),
	METHOD(QP, QP_CREATE, FIELDS(
		CAPS(qp_cap), ATTR(qp_type, CREATE_QP_TYPE), ATTR(flags, CREATE_QP_FLAGS),
		ATTR(source_qpn, CREATE_QP_SOURCE_QPN), ATTR(pd, CREATE_QP_PD_HANDLE),
		ATTR(xrcd, CREATE_QP_XRCD_HANDLE), ATTR(send_cq, CREATE_QP_SEND_CQ_HANDLE),
		ATTR(recv_cq, CREATE_QP_RECV_CQ_HANDLE), ATTR(srq, CREATE_QP_SRQ_HANDLE))),
	COMMAND(OPEN_QP, FIELDS(
		MEMBER(qp_num, open_qp, qpn), SAME(open_qp, qp_type),
		MEMBER(xrcd, open_qp, pd_handle))),
	COMMAND(MODIFY_QP, modify_qp),
	EXTENDED(MODIFY_QP, modify_qp),
	COMMAND(QUERY_QP, FIELDS(MEMBER(qp, query_qp, qp_handle), SAME(query_qp, attr_mask))),
	COMMAND(DESTROY_QP, FIELDS(MEMBER(qp, destroy_qp, qp_handle))),
	METHOD(QP, QP_DESTROY, FIELDS(ATTR(qp, DESTROY_QP_HANDLE))),
	COMMAND(ATTACH_MCAST, mcast),
	COMMAND(DETACH_MCAST, mcast),
	COMMAND(POST_SEND, post),
	COMMAND(POST_RECV, post),

	COMMAND(CREATE_SRQ, FIELDS(NEW_SRQ(create_srq))),
	COMMAND(CREATE_XSRQ, FIELDS(
		NEW_SRQ(create_xsrq), SAME(create_xsrq, srq_type), SAME(create_xsrq, max_num_tags))),
	METHOD(SRQ, SRQ_CREATE, FIELDS(
		ATTR(max_wr, CREATE_SRQ_MAX_WR), ATTR(max_sge, CREATE_SRQ_MAX_SGE),
		ATTR(srq_limit, CREATE_SRQ_LIMIT), ATTR(srq_type, CREATE_SRQ_TYPE),
		ATTR(max_num_tags, CREATE_SRQ_MAX_NUM_TAGS), ATTR(pd, CREATE_SRQ_PD_HANDLE),
		ATTR(xrcd, CREATE_SRQ_XRCD_HANDLE), ATTR(cq, CREATE_SRQ_CQ_HANDLE))),
	COMMAND(MODIFY_SRQ, FIELDS(
		MEMBER(handle, modify_srq, srq_handle), SAME(modify_srq, attr_mask),
		SAME_IF(SRQ_MAX_WR, modify_srq, max_wr), SAME_IF(SRQ_LIMIT, modify_srq, srq_limit))),
	COMMAND(QUERY_SRQ, FIELDS(MEMBER(handle, query_srq, srq_handle))),
	COMMAND(POST_SRQ_RECV, FIELDS(
		MEMBER(handle, post_srq_recv, srq_handle), POST(post_srq_recv))),
	COMMAND(DESTROY_SRQ, FIELDS(MEMBER(handle, destroy_srq, srq_handle))),
	METHOD(SRQ, SRQ_DESTROY, destroy),

	COMMAND(CREATE_AH, FIELDS(
		AH(dgid, grh.dgid), AH(dlid, dlid), AH(is_global, is_global),
		AH(ah_port_num, port_num), AH(sl, sl), AH(static_rate, static_rate),
		AH(src_path_bits, src_path_bits), AH(traffic_class, grh.traffic_class),
		AH(flow_label, grh.flow_label), AH(hop_limit, grh.hop_limit),
		AH(gid_index, grh.sgid_index), MEMBER(pd, create_ah, pd_handle))),
	COMMAND(DESTROY_AH, FIELDS(MEMBER(handle, destroy_ah, ah_handle))),
	METHOD(AH, AH_DESTROY, destroy),

	EXTENDED(CREATE_WQ, FIELDS(
		SAME(ex_create_wq, wq_type), SAME(ex_create_wq, max_wr), SAME(ex_create_wq, max_sge),
		MEMBER(flags, ex_create_wq, create_flags), MEMBER(pd, ex_create_wq, pd_handle),
		MEMBER(cq, ex_create_wq, cq_handle))),
	METHOD(WQ, WQ_CREATE, FIELDS(
		ATTR(wq_type, CREATE_WQ_TYPE), ATTR(max_wr, CREATE_WQ_MAX_WR),
		ATTR(max_sge, CREATE_WQ_MAX_SGE), ATTR(flags, CREATE_WQ_FLAGS),
		ATTR(pd, CREATE_WQ_PD_HANDLE), ATTR(cq, CREATE_WQ_CQ_HANDLE))),
	EXTENDED(MODIFY_WQ, FIELDS(
		MEMBER(handle, ex_modify_wq, wq_handle), SAME(ex_modify_wq, attr_mask),
		SAME(ex_modify_wq, wq_state), SAME(ex_modify_wq, flags))),
	EXTENDED(DESTROY_WQ, FIELDS(MEMBER(handle, ex_destroy_wq, wq_handle))),
	METHOD(WQ, WQ_DESTROY, destroy),
	EXTENDED(CREATE_RWQ_IND_TBL, FIELDS(SAME(ex_create_rwq_ind_table, log_ind_tbl_size))),
	EXTENDED(DESTROY_RWQ_IND_TBL, FIELDS(
		MEMBER(handle, ex_destroy_rwq_ind_table, ind_tbl_handle))),
	METHOD(RWQ_IND_TBL, RWQ_IND_TBL_DESTROY, destroy),

	EXTENDED(CREATE_FLOW, FIELDS(
		MEMBER(qp, create_flow, qp_handle), MEMBER(flow_type, create_flow, flow_attr.type),
		MEMBER(priority, create_flow, flow_attr.priority),
		MEMBER(num_of_specs, create_flow, flow_attr.num_of_specs),
		MEMBER(port_num, create_flow, flow_attr.port),
		MEMBER(flags, create_flow, flow_attr.flags))),
	EXTENDED(DESTROY_FLOW, FIELDS(MEMBER(handle, destroy_flow, flow_handle))),
	METHOD(FLOW, FLOW_DESTROY, destroy),
	METHOD(FLOW_ACTION, FLOW_ACTION_DESTROY, destroy),
	METHOD(COUNTERS, COUNTERS_CREATE, nothing),
	METHOD(COUNTERS, COUNTERS_READ, FIELDS(
		ATTR(handle, READ_COUNTERS_HANDLE), ATTR(flags, READ_COUNTERS_FLAGS))),
	METHOD(COUNTERS, COUNTERS_DESTROY, destroy),
};
/* clang-format on */

const struct field *command_fields(const struct call_name *name, bool extended)
{
	for (const struct layout *layout = layouts; layout < layouts + ARRAY_SIZE(layouts);
	     layout++)
		if (layout->name.command == NO_COMMAND ?
			    call_is_method(name, layout->name.object, layout->name.method) :
			    name->command == layout->name.command && extended == layout->extended)
			return layout->fields;
	return mlx5_command_fields(name);
}
