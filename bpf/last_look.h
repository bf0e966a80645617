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
__verified_alone int last_look_at(__u64 address, __u64 entry_end)
{
	struct ib_qp *qp = (void *)address;
	__u8 end[CQE_END_SIZE] __attribute__((aligned(4)));
	struct notice *notice;

	if (bpf_probe_read_user(end, sizeof(end), (const void *)(entry_end - sizeof(end))) ||
	    (end[END_TYPE] >> 4 != TYPE_REQUEST_FAILED &&
	     end[END_TYPE] >> 4 != TYPE_RECEIVE_FAILED))
		return false;
	if (end[END_SYNDROME] == SYNDROME_FLUSHED ||
	    (bpf_ntohl(*(__u32 *)&end[END_QPN]) & 0xffffff) != BPF_CORE_READ(qp, qp_num))
		return false;
	notice = notice_start(NOTICE_LAST_LOOK, true);
	if (notice) {
		notice->last_look.qp = address;
		__builtin_memcpy(notice->last_look.end, end, sizeof(end));
		notice_send(notice);
	}
	return true;
}

__verified_alone int last_look_through(__u64 address, __u64 cq)
{
	struct cq_place place = {};
	__u64 record = mlx5_describe_cq(&place, (void *)cq);
	__u32 polled;

	if (bpf_probe_read_user(&polled, sizeof(polled), (const void *)record))
		return 0;
	for (__u32 back = 1; back <= MOST_ENTRIES; back++) {
		__u64 slot = (bpf_ntohl(polled) - back) & (place.entries - 1);

		if (last_look_at(address, place.address + (slot + 1) * place.entry_size))
			break;
	}
	return 0;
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
	last_look_through((__u64)qp, (__u64)send_cq);
	if (recv_cq != send_cq)
		last_look_through((__u64)qp, (__u64)recv_cq);
}

#endif
