/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A program that gets a failed completion often ends within a millisecond, and the reader of its
 * queues then comes too late. So as an mlx5 QP or its process ends, the completions that it polled
 * last are looked through from here.
 */
#ifndef BPF_LAST_LOOK_H
#define BPF_LAST_LOOK_H

#include "mlx5.h"
#include "notify.h"
#include "untyped.h"

/* A failure is followed by flushes, and on a shared queue by other QPs' successes. */
#define MOST_ENTRIES 64

/* Within the end of an entry. */
#define END_SYNDROME 3
#define END_QPN 4
#define END_TYPE 11
#define TYPE_REQUEST_FAILED 13
#define TYPE_RECEIVE_FAILED 14
#define SYNDROME_FLUSHED 5

/* Returns whether it is the failure. */
__verified_alone int last_look_at(__u64 address, __u32 qpn, __u64 entry_end)
{
	__u8 end[CQE_END_SIZE] __attribute__((aligned(4)));
	struct notice *notice;

	if (bpf_probe_read_user(end, sizeof(end), (const void *)(entry_end - sizeof(end))) ||
	    (end[END_TYPE] >> 4 != TYPE_REQUEST_FAILED &&
	     end[END_TYPE] >> 4 != TYPE_RECEIVE_FAILED))
		return false;
	if (end[END_SYNDROME] == SYNDROME_FLUSHED ||
	    (bpf_ntohl(*(__u32 *)&end[END_QPN]) & 0xffffff) != qpn)
		return false;
	notice = notice_start(NOTICE_LAST_LOOK, true);
	if (notice) {
		notice->last_look.qp = address;
		__builtin_memcpy(notice->last_look.end, end, sizeof(end));
		notice_send(notice);
	}
	return true;
}

static __always_inline void last_look_through(__u64 address, __u32 qpn,
					      const struct cq_place *place, __u64 record)
{
	__u32 polled;

	if (read_user(&polled, record))
		return;
	for (__u32 back = 1; back <= MOST_ENTRIES; back++) {
		__u64 slot = (bpf_ntohl(polled) - back) & (place->entries - 1);

		if (last_look_at(address, qpn, place->address + (slot + 1) * place->entry_size))
			break;
	}
}

__verified_alone int last_look_typed(__u64 address, __u64 cq)
{
	struct cq_place place = {};
	__u64 record = mlx5_describe_cq(&place, (void *)cq);

	last_look_through(address, BPF_CORE_READ((struct ib_qp *)address, qp_num), &place, record);
	return 0;
}

/* As any thread exits: its process's pid, if that may have queues and be ending. Or zero. */
static __always_inline __u32 last_look_due_for(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	if (!BPF_CORE_READ(task, mm, pinned_vm.counter) ||
	    (task != BPF_CORE_READ(task, group_leader) &&
	     BPF_CORE_READ(task, signal, live.counter) > 1))
		return 0;
	return process_pid((__u64)task);
}

/* Does nothing unless the current task is one of the owner's, with its memory. */
static __always_inline void last_look(struct ib_qp *qp)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct ib_cq *send_cq = BPF_CORE_READ(qp, send_cq), *recv_cq = BPF_CORE_READ(qp, recv_cq);

	if (BPF_CORE_READ(qp, device, ops.driver_id) != RDMA_DRIVER_MLX5 ||
	    !BPF_CORE_READ(task, mm) ||
	    BPF_CORE_READ(qp, res.task, signal) != BPF_CORE_READ(task, signal))
		return;
	last_look_typed((__u64)qp, (__u64)send_cq);
	if (recv_cq != send_cq)
		last_look_typed((__u64)qp, (__u64)recv_cq);
}

__verified_alone int last_look_by_handle(__u64 address, __u32 qpn, __u64 pid, __u64 cq)
{
	struct cq_place place = {};
	__u64 record = untyped_describe_cq(&place, pid, cq);

	last_look_through(address, qpn, &place, record);
	return 0;
}

/* Without types, by the process's own objects. `handle` is its ibv_qp. */
static __always_inline void last_look_untyped(__u64 address, __u64 handle)
{
	__u64 pid = process_pid(bpf_get_current_task());
	struct verbs_qp_head head;

	if (read_user(&head, handle))
		return;
	last_look_by_handle(address, head.qp_num, pid, head.cqs[0]);
	if (head.cqs[1] != head.cqs[0])
		last_look_by_handle(address, head.qp_num, pid, head.cqs[1]);
}

#endif
