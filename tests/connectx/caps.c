// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The capabilities: the least with which the drivers, rdma-core and UCX work. None can be set. */
#include "caps.h"
#include "port.h"
#include "wqe.h"

#define CAP(field, value) SET(cmd_hca_cap, page, field, value)
#define ROCE_UDP_PORT 4791
/* A WQE must hold a frame's first 18 bytes, which gives the decoder more to get right. */
#define INLINE_L2_HEADER 0

enum {
	GENERAL = 0,
	ETHERNET = 1,
	ATOMICS = 3,
	ROCE = 4,
	FLOW_TABLES = 7
};

static void describe_features(u8 *page)
{
	CAP(num_ports, 1);
	CAP(port_type, !port_is_infiniband());
	CAP(vport_group_manager, 1);
	CAP(gid_table_size, 1);
	CAP(local_ca_ack_delay, 16);
	CAP(stat_rate_support, 0xffff);
	CAP(device_frequency_khz, CLOCK_KHZ);
	CAP(device_frequency_mhz, CLOCK_KHZ / 1000);
	CAP(log_pg_sz, 12);
	CAP(uar_sz, 5);
	CAP(bf, 1);
	CAP(log_bf_reg_size, 9);
	CAP(cqe_version, 1);
	/* UCX refuses DEVX with any other. */
	CAP(log_max_msg, LOG_MAX_MESSAGE);

	CAP(rc, 1);
	CAP(uc, 1);
	CAP(ud, 1);
	CAP(xrc, 1);
	CAP(dct, 1);
	CAP(atomic, 1);
	CAP(compact_address_vector, 1);
	CAP(sctr_data_cqe, 1);
	CAP(cq_oi, 1);
	CAP(cq_resize, 1);
	CAP(cq_moderation, 1);
	CAP(fixed_buffer_size, 1);
	CAP(umr_extended_translation_offset, 1);
	CAP(max_indirection, 4);
}

static void describe_limits(u8 *page)
{
	CAP(log_max_qp, LOG_OBJECTS);
	CAP(log_max_cq, LOG_OBJECTS);
	CAP(log_max_srq, LOG_OBJECTS);
	CAP(log_max_rmp, LOG_OBJECTS);
	CAP(log_max_mkey, LOG_OBJECTS);
	CAP(log_max_pd, LOG_OBJECTS);
	CAP(log_max_xrcd, LOG_OBJECTS);
	CAP(log_max_uctx, 15);
	CAP(log_max_umem, LOG_OBJECTS);
	CAP(log_max_eq, 6);
	CAP(log_max_qp_sz, 15);
	CAP(log_max_srq_sz, 15);
	CAP(log_max_wq_sz, 15);
	CAP(log_max_cq_sz, 22);
	CAP(log_max_eq_sz, 22);
	CAP(log_max_mrw_sz, 64);
	CAP(log_max_klm_list_size, 16);
	CAP(log_max_ra_req_qp, 4);
	CAP(log_max_ra_res_qp, 4);
	CAP(log_max_ra_req_dc, 4);
	CAP(log_max_ra_res_dc, 4);
	CAP(max_wqe_sz_sq, 1024);
	CAP(max_wqe_sz_sq_dc, 1024);
	CAP(max_wqe_sz_rq, 512);
	CAP(log_max_mcg, 10);
	CAP(max_qp_mcg, 240);
}

static void describe_port(u8 *page)
{
	CAP(vport_counters, 1);
	CAP(max_qp_cnt, 255);
	CAP(out_of_seq_cnt, 1);
	CAP(retransmission_q_counters, 1);
	CAP(enhanced_error_q_counters, 1);
	if (port_is_infiniband()) {
		/* The port is then described by commands, not by MADs. */
		CAP(ib_virt, 1);
		return;
	}
	if (port_number_in_pair()) {
		CAP(lag_master, 1);
		CAP(num_lag_ports, 2);
		CAP(native_port_num, port_number_in_pair());
	}
	CAP(roce, 1);
	CAP(roce_accl, 1);
	CAP(cc_query_allowed, 1);
	CAP(eth_net_offloads, 1);
	CAP(nic_flow_table, 1);
	CAP(log_max_transport_domain, 16);
	CAP(log_max_rq, 16);
	CAP(log_max_sq, 16);
	CAP(log_max_tir, 16);
	CAP(log_max_tis, 16);
	CAP(log_max_rqt, 16);
	CAP(log_max_rqt_size, 11);
	CAP(log_max_vlan_list, 12);
	CAP(log_max_current_uc_list, 7);
	CAP(log_max_current_mc_list, 7);
}

/* This and the flow tables give a netdev, which RoCE needs for its addresses. */
static void describe_ethernet(u8 *page)
{
	SET(per_protocol_networking_offload_caps, page, csum_cap, 1);
	SET(per_protocol_networking_offload_caps, page, vlan_cap, 1);
	SET(per_protocol_networking_offload_caps, page, max_lso_cap, 18);
	SET(per_protocol_networking_offload_caps, page, rss_ind_tbl_cap, 11);
	SET(per_protocol_networking_offload_caps, page, self_lb_en_modifiable, 1);
	SET(per_protocol_networking_offload_caps, page, wqe_inline_mode, INLINE_L2_HEADER);
}

static void describe_flow_table(u8 *table)
{
	SET(flow_table_prop_layout, table, ft_support, 1);
	SET(flow_table_prop_layout, table, flow_modify_en, 1);
	SET(flow_table_prop_layout, table, modify_root, 1);
	SET(flow_table_prop_layout, table, identified_miss_table_mode, 1);
	SET(flow_table_prop_layout, table, flow_table_modify, 1);
	SET(flow_table_prop_layout, table, log_max_ft_size, 20);
	SET(flow_table_prop_layout, table, max_ft_level, 255);
}

/* RoCE v1, and v2 over IPv4 and IPv6. */
static void describe_roce(u8 *page)
{
	SET(roce_cap, page, l3_type, BIT(0) | BIT(1) | BIT(2));
	SET(roce_cap, page, roce_version, BIT(0) | BIT(2));
	SET(roce_cap, page, r_roce_dest_udp_port, ROCE_UDP_PORT);
	SET(roce_cap, page, r_roce_min_src_udp_port, 0xc000);
	SET(roce_cap, page, r_roce_max_src_udp_port, 0xffff);
	SET(roce_cap, page, roce_address_table_size, ROCE_ADDRESSES - 1);
}

/* Compare-and-swap and fetch-and-add, on 8 bytes in the host's order. */
static void describe_atomics(u8 *page)
{
	SET(atomic_caps, page, atomic_operations, BIT(0) | BIT(1));
	SET(atomic_caps, page, atomic_size_qp, sizeof(u64));
	SET(atomic_caps, page, atomic_size_dc, sizeof(u64));
	SET(atomic_caps, page, atomic_req_8B_endianness_mode, 1);
	SET(atomic_caps, page, supported_atomic_req_8B_endianness_mode_1, 1);
}

enum status caps_query(struct command *command)
{
	u8 *page = AT(query_hca_cap_out, command->out, capability);

	/* The lowest bit chooses the current values or the greatest, which are the same. */
	switch (command->modifier >> 1) {
	case GENERAL:
		describe_features(page);
		describe_limits(page);
		describe_port(page);
		break;
	case ETHERNET:
		describe_ethernet(page);
		break;
	case ATOMICS:
		describe_atomics(page);
		break;
	case ROCE:
		describe_roce(page);
		break;
	case FLOW_TABLES:
		describe_flow_table(
			AT(flow_table_nic_cap, page, flow_table_properties_nic_receive));
		break;
	default:
		break;
	}
	return STATUS_OK;
}
