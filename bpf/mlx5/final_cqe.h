/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A program that gets a failed completion often ends within a millisecond, and the reader of its
 * queues then comes too late. So as an mlx5 QP is reset or destroyed, or its process ends, the
 * newest CQEs are looked through from here, whether or not the program has polled them.
 */
#ifndef BPF_MLX5_FINAL_CQE_H
#define BPF_MLX5_FINAL_CQE_H

#include "mlx5/cq.h"
#include "mlx5/btf.h"
#include "lib/raw_event.h"
#include "mlx5/nobtf.h"

/*
 * A failure is followed by flushes, and on a shared CQ by other QPs' successes. The search goes
 * back by windows of this many CQEs, for as long as each has a flush, up to as many windows.
 */
#define LOOK_WINDOW 64

/* Within the end of an entry. */
#define END_SYNDROME 3
#define END_QPN 4
#define END_TYPE 11
#define TYPE_REQUEST_FAILED 13
#define TYPE_RECEIVE_FAILED 14
#define SYNDROME_FLUSHED 5

enum {
	SAW_FLUSH = 1,
	SAW_FAILURE = 2,
};

__verified_alone int final_cqe_at(__u64 address, __u32 qpn, __u64 entry_end)
{
	__u8 end[CQE_END_SIZE] __attribute__((aligned(4)));
	struct raw_event *raw;

	if (bpf_probe_read_user(end, sizeof(end), (const void *)(entry_end - sizeof(end))) ||
	    (end[END_TYPE] >> 4 != TYPE_REQUEST_FAILED &&
	     end[END_TYPE] >> 4 != TYPE_RECEIVE_FAILED))
		return 0;
	if (end[END_SYNDROME] == SYNDROME_FLUSHED)
		return SAW_FLUSH;
	if ((bpf_ntohl(*(__u32 *)&end[END_QPN]) & 0xffffff) != qpn)
		return 0;
	raw = raw_event_start(RAW_EVENT_FINAL_CQE, true);
	if (raw) {
		raw->final_cqe.qp = address;
		__builtin_memcpy(raw->final_cqe.end, end, sizeof(end));
		raw_event_send(raw);
	}
	return SAW_FAILURE;
}

/* `shape` has the size of a CQE above their number, as a function takes five arguments at most. */
__verified_alone int final_cqe_before(__u64 address, __u32 qpn, __u64 cq, __u64 shape, __u32 end)
{
	int seen = 0;

	for (__u32 back = 1; back <= LOOK_WINDOW && !(seen & SAW_FAILURE); back++) {
		__u64 slot = (end - back) & ((__u32)shape - 1);

		seen |= final_cqe_at(address, qpn, cq + (slot + 1) * (shape >> 32));
	}
	return seen;
}

static __always_inline void final_cqe_through(__u64 address, __u32 qpn,
					      const struct cq_place *place, __u64 dbrec)
{
	__u64 shape = (__u64)place->entry_size << 32 | place->entries;
	__u32 polled, end;

	if (read_user(&polled, dbrec))
		return;
	end = cq_written(place, bpf_ntohl(polled));
	for (__u32 back = 0; back < LOOK_WINDOW * LOOK_WINDOW && back < place->entries;
	     back += LOOK_WINDOW)
		if (final_cqe_before(address, qpn, place->address, shape, end - back) != SAW_FLUSH)
			break;
}

/* Of the arguments of ib_modify_qp_with_udata(). */
static __always_inline bool final_cqe_is_reset(__u64 attributes, __u32 mask)
{
	return mask & IB_QP_STATE && (__u32)word_at(attributes) == QP_STATE_RESET;
}

__verified_alone int final_cqe_btf(__u64 address, __u64 cq)
{
	struct cq_place place = {};
	__u64 dbrec = mlx5_describe_cq(&place, (void *)cq);

	final_cqe_through(address, BPF_CORE_READ((struct ib_qp *)address, qp_num), &place, dbrec);
	return 0;
}

/* As any thread exits: its process's pid, if that may have queues and be ending. Or zero. */
static __always_inline __u32 final_cqe_due_for(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	if (!BPF_CORE_READ(task, mm, pinned_vm.counter) ||
	    (task != BPF_CORE_READ(task, group_leader) &&
	     BPF_CORE_READ(task, signal, live.counter) > 1))
		return 0;
	return process_pid((__u64)task);
}

/* Does nothing unless the current task is one of the owner's, with its memory. */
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

__verified_alone int final_cqe_by_handle(__u64 address, __u32 qpn, __u64 pid, __u64 cq)
{
	struct cq_place place = {};
	__u64 dbrec = nobtf_describe_cq(&place, pid, cq);

	final_cqe_through(address, qpn, &place, dbrec);
	return 0;
}

/* Without types, by the process's own objects. `handle` is its ibv_qp. */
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

#endif
