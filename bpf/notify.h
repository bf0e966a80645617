/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sending notices. They share a ring with the events of QPs, and give way to those. */
#ifndef BPF_NOTIFY_H
#define BPF_NOTIFY_H

#include "event.h"
#include "notice.h"
#include "rdma.h"

/*
 * A flood of successes leaves room for failures, and a flood of failures for the QPs. Test the
 * result at once: Linux 6.1 takes a second test for NULL to have two outcomes, and a leak in one.
 */
static __always_inline struct notice *notice_start(enum notice_kind kind, bool failure)
{
	__u64 quarter = bpf_ringbuf_query(&events, BPF_RB_RING_SIZE) / 4;
	struct shared_state *shared = state_get();
	struct notice *notice = NULL;

	if (bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) < (failure ? 2 : 1) * quarter)
		notice = bpf_ringbuf_reserve(&events, sizeof(*notice), 0);
	if (!notice) {
		if (shared)
			__sync_fetch_and_add(&shared->lost_notices, 1);
		return NULL;
	}
	__builtin_memset(notice, 0, sizeof(*notice));
	notice->event_kind = EVENT_NOTICE;
	notice->kind = kind;
	notice->time_ns = bpf_ktime_get_ns();
	notice->device = NO_DEVICE;
	return notice;
}

static inline void notice_send(struct notice *notice)
{
	bpf_ringbuf_submit(notice, 0);
}

static inline void notice_add_device(struct notice *notice, struct ib_device *device)
{
	if (device)
		notice->device = BPF_CORE_READ(device, index);
}

/* The process or the kernel user that made an object. */
static inline void notice_add_maker(struct notice *notice, struct rdma_restrack_entry *entry)
{
	struct task_struct *task = BPF_CORE_READ(entry, task);

	if (task)
		process_describe(&notice->owner, task);
	else
		bpf_probe_read_kernel_str(notice->kernel_name, sizeof(notice->kernel_name),
					  BPF_CORE_READ(entry, kern_name));
}

#endif
