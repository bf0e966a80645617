/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reports a QP's last error CQE. A program that gets one often exits within a millisecond, before
 * user space has polled its CQ. So the newest CQEs are searched here when an mlx5 QP is reset or
 * destroyed, or its process exits, whether or not the program has polled them.
 */
#ifndef BPF_MLX5_FINAL_CQE_H
#define BPF_MLX5_FINAL_CQE_H

#include "lib/raw_event.h"
#include "mlx5/btf.h"
#include "mlx5/nobtf.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

/*
 * An error CQE is followed by flushes, and on a shared CQ by other QPs' CQEs. The search goes back
 * in windows of this many CQEs for as long as each has a flush, and up to this many windows.
 */
#define SEARCH_WINDOW 64

enum {
	SAW_FLUSH = 1,
	SAW_ERROR = 2,
};

__verified_alone int final_cqe_at(__u64 address, __u32 qpn, __u64 cqe_end)
{
	struct err_cqe_end end;
	struct raw_event *raw;

	if (read_user(&end, cqe_end - sizeof(end)) ||
	    (end.op_own >> CQE_OPCODE_SHIFT != CQE_OPCODE_REQ_ERR &&
	     end.op_own >> CQE_OPCODE_SHIFT != CQE_OPCODE_RESP_ERR))
		return 0;
	if (end.syndrome == CQE_SYNDROME_WR_FLUSH_ERR)
		return SAW_FLUSH;
	if ((bpf_ntohl(end.s_wqe_opcode_qpn) & QPN_MASK) != qpn)
		return 0;
	raw = raw_event_start(RAW_EVENT_FINAL_CQE, true);
	if (raw) {
		raw->final_cqe.qp = address;
		__builtin_memcpy(raw->final_cqe.end, &end, sizeof(end));
		raw_event_send(raw);
	}
	return SAW_ERROR;
}

/* `shape` has the size of a CQE above their number, as a function takes five arguments at most. */
__verified_alone int final_cqe_before(__u64 address, __u32 qpn, __u64 cq, __u64 shape, __u32 end)
{
	int seen = 0;

	for (__u32 back = 1; back <= SEARCH_WINDOW && !(seen & SAW_ERROR); back++) {
		__u64 slot = (end - back) & ((__u32)shape - 1);

		seen |= final_cqe_at(address, qpn, cq + (slot + 1) * (shape >> 32));
	}
	return seen;
}

static __always_inline void final_cqe_search(__u64 address, __u32 qpn,
					     const struct cq_buffer *place, __u64 dbrec)
{
	__u64 shape = (__u64)place->entry_size << 32 | place->entries;
	__u32 polled, end;

	if (read_user(&polled, dbrec))
		return;
	end = cq_written(place, bpf_ntohl(polled));
	for (__u32 back = 0; back < SEARCH_WINDOW * SEARCH_WINDOW && back < place->entries;
	     back += SEARCH_WINDOW)
		if (final_cqe_before(address, qpn, place->address, shape, end - back) != SAW_FLUSH)
			break;
}

/* Takes the arguments of ib_modify_qp_with_udata(). */
static __always_inline bool is_reset(__u64 attributes, __u32 mask)
{
	return mask & IB_QP_STATE && (__u32)word_at(attributes) == QP_STATE_RESET;
}

__verified_alone int final_cqe_btf(__u64 address, __u64 cq)
{
	struct cq_buffer place = {};
	__u64 dbrec = mlx5_describe_cq(&place, (void *)cq);

	final_cqe_search(address, BPF_CORE_READ((struct ib_qp *)address, qp_num), &place, dbrec);
	return 0;
}

/* Returns the exiting thread's pid if its process has pinned memory and may be ending, or zero. */
static __always_inline __u32 pid_if_exiting(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	if (!BPF_CORE_READ(task, mm, pinned_vm.counter) ||
	    (task != BPF_CORE_READ(task, group_leader) &&
	     BPF_CORE_READ(task, signal, live.counter) > 1))
		return 0;
	return process_pid((__u64)task);
}

/* Does nothing unless the current task belongs to the QP's owner and still has its memory. */
static __always_inline void final_cqe(struct ib_qp *qp)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct ib_cq *send_cq = BPF_CORE_READ(qp, send_cq), *recv_cq = BPF_CORE_READ(qp, recv_cq);

	if (BPF_CORE_READ(qp, device, ops.driver_id) != RDMA_DRIVER_MLX5 ||
	    !BPF_CORE_READ(task, mm) ||
	    BPF_CORE_READ(qp, res.task, signal) != BPF_CORE_READ(task, signal))
		return;
	final_cqe_btf((__u64)qp, (__u64)send_cq);
	if (recv_cq != send_cq)
		final_cqe_btf((__u64)qp, (__u64)recv_cq);
}

SEC("kprobe/ib_destroy_qp_user")
int qp_ending(struct pt_regs *ctx)
{
	final_cqe((void *)PT_REGS_PARM1(ctx));
	return 0;
}

SEC("kprobe/ib_modify_qp_with_udata")
int qp_resetting(struct pt_regs *ctx)
{
	if (is_reset(PT_REGS_PARM2(ctx), PT_REGS_PARM3(ctx)))
		final_cqe((void *)PT_REGS_PARM1(ctx));
	return 0;
}

static long search_if_owned(void *map, const __u64 *address, const struct qp_binding *binding,
			    const __u64 *pid)
{
	if (binding->by_handle.scope == *pid)
		final_cqe((void *)*address);
	return 0;
}

SEC("kprobe/do_exit")
int process_ending(struct pt_regs *ctx)
{
	__u64 pid = pid_if_exiting();

	if (pid)
		bpf_for_each_map_elem(&qps, search_if_owned, &pid, 0);
	return 0;
}

__verified_alone int final_cqe_by_handle(__u64 address, __u32 qpn, __u64 pid, __u64 cq)
{
	struct cq_buffer place = {};
	__u64 dbrec = nobtf_describe_cq(&place, pid, cq);

	final_cqe_search(address, qpn, &place, dbrec);
	return 0;
}

/* Without BTF, finds the CQs through the process's own objects. `handle` is its ibv_qp. */
static __always_inline void final_cqe_nobtf(__u64 address, __u64 handle)
{
	__u64 pid = process_pid(bpf_get_current_task());
	struct verbs_qp_head head;

	if (read_user(&head, handle))
		return;
	final_cqe_by_handle(address, head.qp_num, pid, head.cqs[0]);
	if (head.cqs[1] != head.cqs[0])
		final_cqe_by_handle(address, head.qp_num, pid, head.cqs[1]);
}

/* The `qps` map may have lost the QP already, to another hook on the same function. */
static __always_inline int search_by_uobject(__u64 address)
{
	__u64 uobject = uobject_of(address);
	struct uobject_info *qp = made_as(uobject);

	if (qp && qp->owner.pid == process_pid(bpf_get_current_task()))
		final_cqe_nobtf(address, word_at(uobject));
	return 0;
}

SEC("kprobe/ib_destroy_qp_user")
int nobtf_qp_ending(struct pt_regs *ctx)
{
	return search_by_uobject(PT_REGS_PARM1(ctx));
}

SEC("kprobe/ib_modify_qp_with_udata")
int nobtf_qp_resetting(struct pt_regs *ctx)
{
	if (!is_reset(PT_REGS_PARM2(ctx), PT_REGS_PARM3(ctx)))
		return 0;
	return search_by_uobject(PT_REGS_PARM1(ctx));
}

static long search_by_handle(void *map, const __u64 *address, const struct qp_binding *binding,
			     const __u64 *pid)
{
	if (binding->by_handle.scope == *pid && binding->dbrecs[DBREC_SEND_CQ])
		final_cqe_nobtf(*address, binding->by_handle.name);
	return 0;
}

SEC("kprobe/do_exit")
int nobtf_process_ending(struct pt_regs *ctx)
{
	__u64 pid = pid_if_exiting();

	if (pid)
		bpf_for_each_map_elem(&qps, search_by_handle, &pid, 0);
	return 0;
}

#endif
