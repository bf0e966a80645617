// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Makes verbs calls that are meant to fail. Each line of its input is a call from `calls` below,
 * and any of its arguments as NAME=VALUE. The others get values that work. Each answer is a line of
 * JSON with the errno. Nothing is released, so the mappings can be examined afterwards.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../workloads/ibv.h"

#define MAPPED_SIZE 16384
#define NEED(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
#define TAKE(from, member) ((from).member = number(#member, (from).member))

static char line[512];
static bool by_write;
static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;

/* libibverbs calls this one, and falls back to write() as it does on an old kernel. */
int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if (!by_write || request != RDMA_VERBS_IOCTL)
		return (int)syscall(SYS_ioctl, fd, request, argument);
	errno = ENOTTY;
	return -1;
}

/* It lasts until the next call. NULL if the line has no such argument. */
static const char *text(const char *name)
{
	static char value[256];
	const char *at;

	snprintf(value, sizeof(value), " %s=", name);
	at = strstr(line, value);
	return at && sscanf(at + strlen(value), "%255s", value) == 1 ? value : NULL;
}

static uint64_t number(const char *name, uint64_t otherwise)
{
	return text(name) ? strtoull(text(name), NULL, 0) : otherwise;
}

static int outcome(const void *made)
{
	return made ? 0 : errno;
}

static int open_device(void)
{
	by_write = number("by_write", 0);
	context = open_by_name(text("device"));
	if (!context)
		return errno;
	pd = ibv_alloc_pd(context);
	cq = ibv_create_cq(context, 16, NULL, NULL, 0);
	NEED(pd && cq);
	return 0;
}

static int query_device(void)
{
	struct ibv_device_attr has;
	struct ibv_port_attr port;

	NEED(!ibv_query_device(context, &has) && !ibv_query_port(context, 1, &port));
	printf("\"max_qp_wr\":%d,\"max_sge\":%d,\"max_cqe\":%d,\"max_qp_rd_atom\":%d,"
	       "\"max_qp_init_rd_atom\":%d,\"max_srq_wr\":%d,\"max_srq_sge\":%d,\"max_pkeys\":%d,"
	       "\"num_comp_vectors\":%d,\"gid_tbl_len\":%d,",
	       has.max_qp_wr, has.max_sge, has.max_cqe, has.max_qp_rd_atom, has.max_qp_init_rd_atom,
	       has.max_srq_wr, has.max_srq_sge, has.max_pkeys, context->num_comp_vectors,
	       port.gid_tbl_len);
	return 0;
}

static int query_port(void)
{
	struct ibv_port_attr port;

	return ibv_query_port(context, number("port_num", 1), &port);
}

static int query_gid(void)
{
	struct ibv_gid_entry entry;

	return ibv_query_gid_ex(context, number("port_num", 1), number("gid_index", 0), &entry, 0);
}

static int alloc_pd(void)
{
	return outcome(ibv_alloc_pd(context));
}

static int alloc_mw(void)
{
	return outcome(ibv_alloc_mw(pd, number("mw_type", IBV_MW_TYPE_1)));
}

static int create_cq(void)
{
	struct ibv_comp_channel channel = { context, (int)number("comp_channel", 0), 0 };
	struct ibv_cq_init_attr_ex attr = { .cqe = 15, .channel = channel.fd ? &channel : NULL };

	TAKE(attr, cqe);
	TAKE(attr, comp_vector);
	if (!TAKE(attr, flags))
		return outcome(ibv_create_cq(context, (int)attr.cqe, NULL, attr.channel,
					     (int)attr.comp_vector));
	attr.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS;
	return outcome(ibv_create_cq_ex(context, &attr));
}

static int resize_cq(void)
{
	return ibv_resize_cq(cq, (int)number("cqe", 16));
}

static struct ibv_srq *make_srq(struct ibv_srq_attr attr)
{
	return ibv_create_srq(pd, &(struct ibv_srq_init_attr){ .attr = attr });
}

static int create_srq(void)
{
	return outcome(
		make_srq((struct ibv_srq_attr){ number("max_wr", 15), number("max_sge", 1), 0 }));
}

static int modify_srq(void)
{
	struct ibv_srq *srq = make_srq((struct ibv_srq_attr){ 15, 1, 0 });
	struct ibv_srq_attr attr = {};

	NEED(srq);
	TAKE(attr, max_wr);
	TAKE(attr, srq_limit);
	return ibv_modify_srq(srq, &attr, attr.max_wr ? IBV_SRQ_MAX_WR : IBV_SRQ_LIMIT);
}

static struct ibv_qp *make_qp(struct ibv_srq *srq)
{
	struct ibv_qp_init_attr attr = { NULL, cq, cq, srq, { 16, 8, 1, 1, 0 }, IBV_QPT_RC, 0 };
	struct ibv_qp *qp;

	TAKE(attr, qp_type);
	TAKE(attr, sq_sig_all);
	TAKE(attr.cap, max_send_wr);
	TAKE(attr.cap, max_recv_wr);
	TAKE(attr.cap, max_send_sge);
	TAKE(attr.cap, max_recv_sge);
	TAKE(attr.cap, max_inline_data);
	qp = ibv_create_qp(pd, &attr);
	if (qp)
		printf("\"qpn\":%u,", qp->qp_num);
	return qp;
}

static int create_qp(void)
{
	return outcome(make_qp(NULL));
}

static void take_address(struct ibv_ah_attr *address)
{
	address->port_num = number("ah_port_num", address->port_num);
	address->grh.sgid_index = number("gid_index", address->grh.sgid_index);
	TAKE(*address, is_global);
	TAKE(*address, sl);
	TAKE(*address, static_rate);
	TAKE(address->grh, traffic_class);
	NEED(!text("dgid") || inet_pton(AF_INET6, text("dgid"), &address->grh.dgid) == 1);
}

static int create_ah(void)
{
	struct ibv_ah_attr address;

	NEED(own_address(context, &address));
	take_address(&address);
	return outcome(ibv_create_ah(pd, &address));
}

/* What takes the QP to a state from the one before. */
static int mask_for(const struct ibv_qp *qp, enum ibv_qp_state state)
{
	static const int rc[] = {
		0,
		IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
		IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			IBV_QP_MAX_QP_RD_ATOMIC,
	};
	static const int ud[] = { 0, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0,
				  IBV_QP_SQ_PSN };

	return IBV_QP_STATE |
	       (state > IBV_QPS_RTS ? 0 : (qp->qp_type == IBV_QPT_UD ? ud : rc)[state]);
}

/* Takes a new QP to the state `at`, and then tries the change. */
static int modify_qp(void)
{
	struct ibv_qp_attr attr = { .path_mtu = IBV_MTU_512,
				    .qkey = 17,
				    .rq_psn = 1001,
				    .sq_psn = 1002,
				    .qp_access_flags = IBV_ACCESS_REMOTE_READ,
				    .max_rd_atomic = 2,
				    .max_dest_rd_atomic = 4,
				    .min_rnr_timer = 12,
				    .port_num = 1,
				    .timeout = 14,
				    .retry_cnt = 6,
				    .rnr_retry = 5,
				    .alt_port_num = 1 };
	struct ibv_qp *qp = make_qp(NULL);

	NEED(qp && own_address(context, &attr.ah_attr));
	attr.alt_ah_attr = attr.ah_attr;
	attr.dest_qp_num = qp->qp_num;
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= number("at", 0); attr.qp_state++)
		NEED(!ibv_modify_qp(qp, &attr, mask_for(qp, attr.qp_state)));
	take_address(&attr.ah_attr);
	TAKE(attr, qp_state);
	TAKE(attr, path_mtu);
	TAKE(attr, qkey);
	TAKE(attr, pkey_index);
	TAKE(attr, port_num);
	TAKE(attr, max_rd_atomic);
	TAKE(attr, max_dest_rd_atomic);
	TAKE(attr, timeout);
	return ibv_modify_qp(qp, &attr, mask_for(qp, attr.qp_state) ^ (int)number("toggle", 0));
}

static int join_or_leave(int (*call)(struct ibv_qp *, const union ibv_gid *, uint16_t))
{
	struct ibv_qp *qp = make_qp(NULL);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	union ibv_gid gid;

	NEED(qp && !ibv_modify_qp(qp, &attr, mask_for(qp, IBV_QPS_INIT)));
	NEED(inet_pton(AF_INET6, text("mgid"), &gid) == 1);
	return call(qp, &gid, number("mlid", 0xc001));
}

static int attach_mcast(void)
{
	return join_or_leave(ibv_attach_mcast);
}

static int detach_mcast(void)
{
	return join_or_leave(ibv_detach_mcast);
}

/* Shared, if it is of a `file`. */
static char *map(void)
{
	int fd = text("file") ? open(text("file"), O_RDWR) : -1;
	char *memory = mmap(NULL, MAPPED_SIZE, (int)number("prot", PROT_READ | PROT_WRITE),
			    fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	NEED(memory != MAP_FAILED);
	NEED(!text("unmap") || !munmap(memory + number("unmap", 0), 4096));
	printf("\"address\":\"%p\",", memory);
	return memory;
}

static unsigned int access_flags(void)
{
	return number("access", IBV_ACCESS_LOCAL_WRITE);
}

static int reg_mr(void)
{
	char *memory = map();

	return outcome(ibv_reg_mr_iova2(pd, memory, number("length", MAPPED_SIZE),
					number("iova", (uintptr_t)memory), access_flags()));
}

static int reg_dmabuf_mr(void)
{
	return outcome(ibv_reg_dmabuf_mr(pd, number("offset", 0), number("length", 4096), 0,
					 (int)number("fd", 0), (int)access_flags()));
}

static int rereg_mr(void)
{
	static char first[4096];
	struct ibv_mr *mr = ibv_reg_mr(pd, first, sizeof(first), IBV_ACCESS_LOCAL_WRITE);
	int err;

	NEED(mr);
	if (text("access"))
		err = ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				   (int)access_flags());
	else
		err = ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, map(), MAPPED_SIZE,
				   0);
	return err ? errno : 0;
}

static int dealloc_pd(void)
{
	struct ibv_pd copy = *pd;

	NEED(make_qp(NULL));
	/* The provider frees its object only after a success. */
	TAKE(*pd, handle);
	errno = ibv_dealloc_pd(pd);
	*pd = copy;
	return errno;
}

static int destroy_cq(void)
{
	NEED(make_qp(NULL));
	return ibv_destroy_cq(cq);
}

static int destroy_srq(void)
{
	struct ibv_srq *srq = make_srq((struct ibv_srq_attr){ 15, 1, 0 });

	NEED(srq && make_qp(srq));
	return ibv_destroy_srq(srq);
}

static int devx_obj_create(void)
{
	uint32_t in[68] = { htonl(number("opcode", 0) << 16), htonl(number("op_mod", 0)) };
	uint32_t out[4] = {};

	return outcome(mlx5dv_devx_obj_create(context, in, sizeof(in), out, sizeof(out)));
}

static int devx_umem_reg(void)
{
	return outcome(mlx5dv_devx_umem_reg(context, map(), MAPPED_SIZE, access_flags()));
}

static int devx_query_eqn(void)
{
	uint32_t eqn;

	return mlx5dv_devx_query_eqn(context, number("comp_vector", 0), &eqn);
}

static int devx_create_event_channel(void)
{
	return outcome(mlx5dv_devx_create_event_channel(context, number("flags", 0)));
}

static int become_nobody(void)
{
	return setuid(65534) ? errno : 0;
}

/* clang-format off */
#define CALL(name) { #name, name }
static const struct {
	const char *name;
	int (*make)(void);
} calls[] = {
	CALL(open_device), CALL(query_device), CALL(query_port), CALL(query_gid), CALL(alloc_pd),
	CALL(alloc_mw), CALL(create_cq), CALL(resize_cq), CALL(create_srq), CALL(modify_srq),
	CALL(create_qp), CALL(modify_qp), CALL(create_ah), CALL(attach_mcast), CALL(detach_mcast),
	CALL(reg_mr), CALL(reg_dmabuf_mr), CALL(rereg_mr), CALL(dealloc_pd), CALL(destroy_cq),
	CALL(destroy_srq), CALL(devx_obj_create), CALL(devx_umem_reg), CALL(devx_query_eqn),
	CALL(devx_create_event_channel), CALL(become_nobody),
};
/* clang-format on */

int main(void)
{
	const size_t count = sizeof(calls) / sizeof(calls[0]);
	char name[64];

	while (fgets(line, sizeof(line), stdin) && sscanf(line, "%63s", name) == 1) {
		size_t i = 0;

		while (i < count && strcmp(name, calls[i].name) != 0)
			i++;
		NEED(i < count);
		printf("{\"pid\":%d,", getpid());
		errno = 0;
		printf("\"errno\":%d}\n", calls[i].make());
		fflush(stdout);
	}
	return 0;
}
