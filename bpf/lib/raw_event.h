/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sends raw events. They share the ring buffer with updates about QPs, which have priority. */
#ifndef BPF_LIB_RAW_EVENT_H
#define BPF_LIB_RAW_EVENT_H

#include "lib/update.h"
#include "abi/raw_event.h"
#include "rdma.h"

/*
 * Successes may fill a quarter of the ring buffer and of its backlog, and failures half, which
 * leaves the rest for updates. Test the result only once, and at once: the verifier of Linux 6.1
 * takes a second test for NULL to have two outcomes, and finds a leak in one. The `extra` bytes
 * that follow the event are not cleared.
 */
static __always_inline struct raw_event *raw_event_start_longer(enum raw_event_kind kind,
								bool failure, __u32 extra)
{
	__u64 quarter = bpf_ringbuf_query(&events, BPF_RB_RING_SIZE) / 4;
	struct shared_state *shared = state_get();
	__u32 quarters = failure ? 2 : 1;
	struct raw_event *raw = NULL;

	if (shared && shared->backlog_quarters < quarters &&
	    bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) < quarters * quarter)
		raw = bpf_ringbuf_reserve(&events, sizeof(*raw) + extra, 0);
	if (!raw) {
		count_loss(LOSS_RAW_EVENT);
		return NULL;
	}
	__builtin_memset(raw, 0, sizeof(*raw));
	raw->update_kind = UPDATE_RAW_EVENT;
	raw->kind = kind;
	raw->time_ns = bpf_ktime_get_ns();
	raw->device = NO_DEVICE;
	return raw;
}

static __always_inline struct raw_event *raw_event_start(enum raw_event_kind kind, bool failure)
{
	return raw_event_start_longer(kind, failure, 0);
}

static inline void raw_event_send(struct raw_event *raw)
{
	bpf_ringbuf_submit(raw, 0);
}

static inline void raw_event_add_device(struct raw_event *raw, struct ib_device *device)
{
	if (device)
		raw->device = BPF_CORE_READ(device, index);
}

/* Adds the process or the kernel ULP that created an object. */
static inline void raw_event_add_owner(struct raw_event *raw, struct rdma_restrack_entry *entry)
{
	struct task_struct *task = BPF_CORE_READ(entry, task);

	if (task)
		process_describe(&raw->owner, task);
	else
		bpf_probe_read_kernel_str(raw->kernel_name, sizeof(raw->kernel_name),
					  BPF_CORE_READ(entry, kern_name));
}

#endif
