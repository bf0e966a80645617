/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reports the NIC's events about QPs and DCTs from their EQEs, whose format is the hardware's. The
 * RDMA core never hears of those of DEVX objects, which a process gets through a DEVX channel.
 */
#ifndef BPF_MLX5_EQE_H
#define BPF_MLX5_EQE_H

#include "events.h"
#include "lib/raw_event.h"
#include <asm/ptrace.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_tracing.h>

const volatile bool has_mlx5_btf;

/* Of an EQE about a QP. A DCT's has its number in the same place. */
#define EQE_QUEUE_AT 52
struct eqe_queue {
	__u8 type;
	__be32 number;
};

#define EQE_QUEUE_QP 0
#define EQE_QUEUE_DCT 6

static __always_inline __u64 eqe_device(__u64 notifier)
{
	struct ib_device *device;

	if (!has_mlx5_btf)
		return notifier;
	device = (void *)(notifier -
			  bpf_core_field_offset(struct mlx5_ib_dev___events, devx_event_table));
	return BPF_CORE_READ(device, index);
}

SEC("kprobe/devx_event_notifier")
int devx_event(struct pt_regs *ctx)
{
	__u64 type = PT_REGS_PARM2(ctx), device;
	struct eqe_queue queue;
	struct raw_event *raw;

	if (type >= 64 || !(EQES_OF_QPS >> type & 1) ||
	    bpf_probe_read_kernel(&queue, sizeof(queue),
				  (const void *)(PT_REGS_PARM3(ctx) + EQE_QUEUE_AT)) ||
	    (type != EQE_DCT_KEY_VIOLATION && queue.type != EQE_QUEUE_QP &&
	     queue.type != EQE_QUEUE_DCT))
		return 0;
	device = eqe_device(PT_REGS_PARM1(ctx));
	raw = raw_event_start(RAW_EVENT_ASYNC, type != EQE_LAST_WQE);
	if (!raw)
		return 0;
	raw->device = device;
	raw->async.object = ASYNC_EQE;
	raw->async.type = type;
	raw->async.address = bpf_ntohl(queue.number) & QPN_MASK;
	raw_event_send(raw);
	return 0;
}

#endif
