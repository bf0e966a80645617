/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The queues that are being read: a slot for each, and its lock. No program here is preempted. */
#ifndef BPF_SOURCE_MLX5_QUEUE_H
#define BPF_SOURCE_MLX5_QUEUE_H

#include "abi/mlx5.h"
#include "abi/reader.h"
#include "lib/count.h"
#include "lib/repeat.h"
#include <bpf/bpf_endian.h>

/* Pages are listed in units of this size, whatever the kernel's own are. */
#define UNIT_SHIFT 12
#define UNITS_IN_CHUNK 16
/*
 * A lock is held for milliseconds at most, unless a hypervisor has taken its holder's CPU away. The
 * wait for one also ends after 21 million tries, which can be sooner.
 */
#define LOCK_TIMEOUT_NS 1000000000ULL
/* How many entries are read of a queue that has lapped, when the reader is throttled. */
#define SAMPLE_ENTRIES 512

/* How far the reader has got with one of a QP's CQs, as of the QP's last report. */
struct cq_share {
	__u32 slot; /* zero: none */
	__u32 read;
	__u32 lost;
};

/* The WRs that the latest sample found in flight, and what they were counted from. */
struct in_flight {
	__u32 produced;
	__u32 progress;
	__u64 outstanding;
};

/* A QP, with its send queue if it has one. */
struct sq {
	struct qp_id id;
	__u64 since_ns;
	__u64 ending_ns; /* when its reset or destruction began, or zero */
	__u64 gone_ns;	 /* when a report first found that discovery no longer has it, or zero */
	__u64 moved_ns;	 /* zero until it has lapped */
	__u64 guard;	 /* the first word of an entry before `position`; see sq.h */
	__u32 guard_index;
	__u32 skipped; /* WQEBBs before `position` that are not counted yet as unread */
	__u32 qpn;
	__u8 transport;
	__u8 in_step;	/* a WQE starts at `position` */
	__u8 validated; /* a valid WQE has been found */
	__u8 unused;	/* nothing had ever been posted when it was found */
	__u8 had_gaps;	/* its send CQ lost CQEs in the last interval */
	__u8 is_devx;
	__u8 is_counted;   /* if not, it is followed only for its outstanding WRs */
	__u16 stale_dbrec; /* if not zero, what the doorbell record still holds from before a reset
			    */
	__u16 faults;	   /* since the last report */
	__u16 lasting_faults;
	struct cq_share cqs[2]; /* for sends, and for receives if that is another CQ */

	/* For finding wraps of the doorbell record; see report.h. */
	__u32 reported; /* `produced` at the last report */
	__u32 lag;	/* the multiple of SQ_SPAN by which `produced` trails the CQEs' index */
	__u32 excess;	/* cq_excess() at the last report */
	__u32 jumps;	/* its member's, likewise */
	/* What the outstanding WRs were last counted from. */
	__u32 counted_produced;
	__u32 counted_progress;
	__u64 outstanding;

	/* For samples. */
	struct in_flight in_flight;
	__u32 profiled; /* `produced` at the latest profile */
	__u8 is_profiled;
	__u8 has_rq;
};

struct queue_name {
	__u64 mm; /* zero for a QP */
	__u64 object;
};

/* The end of the CQE before a CQ's `position`, as it was read; see cq.h. */
struct cq_guard {
	__u64 timestamp;
	union cqe_last last;
};

struct cq {
	struct queue_name name;
	__u64 serial;
	__u64 unknown_qp_ns; /* when it last had a CQE of a QP that is no member */
	struct cq_guard guard;
	__u32 users;
	__u32 polled; /* by the program */
	__u32 read;
	__u32 lost;
	__u32 signaled; /* the WQEs of its QPs that asked for a CQE */
	__u32 sent;	/* the CQEs that were, or may have been, for those */
	__u32 awaiting_history;
	__u32 past_receives; /* the index after its latest CQE for a receive */
	__u32 unscheduled;   /* CQEs that samples have read since a pass last polled it */
	__u16 faults;
	__u8 is_devx;
	__u8 dbrec_is_unused;
	__u8 saw_resize;    /* the NIC has moved on to another buffer */
	__u8 whole_history; /* the last search for history reached its first CQE ever */
};

/* Indices have 32 bits here, and count entries from the queue's start. */
struct queue {
	__u64 dbrec; /* in the direct map; zero if the queue cannot be read */
	__u64 polled_ns;
	__u32 period_ns;
	__u32 slot;
	__u32 entries;	/* a power of two */
	__u32 position; /* the next entry to read */
	__u32 produced; /* the entries that are known to have been written */
	__u16 offset;	/* of the first entry in its unit */
	__u16 chunks;
	__u8 shift; /* of an entry's size */
	__u8 is_cq;
	union {
		struct sq sq;
		struct cq cq;
	};
};

/* All that a pass needs of a queue that is idle. */
struct watch {
	__u64 word; /* the doorbell record, or the end of the next CQE; zero: nothing is polled */
	__u32 seen; /* there is nothing to read while that has this value */
	__u32 lock;
};

struct chunk_key {
	__u32 slot;
	__u32 index;
};

struct chunk {
	__u64 units[UNITS_IN_CHUNK];
};

/* User space sizes these. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct watch);
} watches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, struct queue);
} queues SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct queue_name);
	__type(value, __u32);
} slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__type(value, __u32);
} free_slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct chunk_key);
	__type(value, struct chunk);
} chunks SEC(".maps");

/* Slot zero stands for none. No slot from this one on has ever been used. */
__u32 slots_used = 1;

static const struct queue empty_queue;

static __always_inline struct queue *queue_at(__u32 slot)
{
	return bpf_map_lookup_elem(&queues, &slot);
}

static __always_inline struct watch *watch_at(__u32 slot)
{
	return bpf_map_lookup_elem(&watches, &slot);
}

/* Returns zero if there is none. */
__verified_alone __u32 slot_named(__u64 mm, __u64 object)
{
	__u32 *slot = bpf_map_lookup_elem(&slots, &(struct queue_name){ mm, object });

	return slot ? *slot : 0;
}

/* Linux 5.10 has no atomic operation that returns a value, and no spin lock for these programs. */
static __always_inline bool lock_try(struct watch *watch)
{
	if (*(volatile __u32 *)&watch->lock)
		return false;
	__sync_fetch_and_add(&watch->lock, 1);
	if (*(volatile __u32 *)&watch->lock == 1)
		return true;
	__sync_fetch_and_add(&watch->lock, -1);
	return false;
}

static __always_inline void slot_unlock(__u32 slot)
{
	struct watch *watch = watch_at(slot);

	if (watch)
		__sync_fetch_and_add(&watch->lock, -1);
}

enum {
	LOCK_TAKEN = 1,
	LOCK_GIVEN_UP,
};

__verified_alone int lock_spin(__u64 slot, __u64 deadline_ns)
{
	struct watch *watch = watch_at(slot);

	if (!watch)
		return LOCK_GIVEN_UP;
	for (int i = 0; i < 24 && *(volatile __u32 *)&watch->lock; i++)
		if (bpf_ktime_get_ns() > deadline_ns)
			return LOCK_GIVEN_UP;
	return lock_try(watch) ? LOCK_TAKEN : 0;
}
REPEAT(lock_spin_on, lock_spin, 96)
REPEAT(lock_spin_long, lock_spin_on, 96)

/* Waits for the lock. A QP's lock is taken before its CQs'. Returns whether it is held. */
__verified_alone int slot_lock(__u32 slot)
{
	struct watch *watch = watch_at(slot);
	__u64 deadline_ns;
	int result = 0;

	if (watch && lock_try(watch))
		return true;
	deadline_ns = bpf_ktime_get_ns() + LOCK_TIMEOUT_NS;
	for (int i = 0; i < 96 && !result; i++)
		result = lock_spin_long(slot, deadline_ns);
	return result == LOCK_TAKEN;
}

static __always_inline bool slot_is_locked(__u32 slot)
{
	const struct watch *watch = watch_at(slot);

	return watch && *(volatile const __u32 *)&watch->lock;
}

/* Whether the run should end here, because the lock of this queue or of its QP's CQ is held. */
static __always_inline bool queue_backs_off(const struct queue *queue, struct backoff *backoff)
{
	if (!queue || backoff->count >= MAX_BACKOFFS)
		return false;
	if (!slot_is_locked(queue->slot) &&
	    (queue->is_cq ||
	     (!slot_is_locked(queue->sq.cqs[0].slot) && !slot_is_locked(queue->sq.cqs[1].slot))))
		return false;
	backoff->count++;
	backoff->is_due = true;
	return true;
}

/* Whoever inserts a queue under a slot's number has that slot. */
__verified_alone int slot_try_claim(void)
{
	struct watch *watch;
	__u32 slot;

	if (bpf_map_pop_elem(&free_slots, &slot)) {
		slot = slots_used;
		if (!watch_at(slot))
			return 0;
		__sync_fetch_and_add(&slots_used, 1);
	}
	watch = watch_at(slot);
	if (watch && lock_try(watch)) {
		if (!bpf_map_update_elem(&queues, &slot, &empty_queue, BPF_NOEXIST))
			return (int)slot;
		slot_unlock(slot);
	}
	if (!queue_at(slot))
		bpf_map_push_elem(&free_slots, &slot, 0);
	return 0;
}

__verified_alone int chunk_drop(__u64 slot, __u64 unused)
{
	struct queue *queue = queue_at(slot);

	/* Else clang passes nothing for it, and the verifier refuses the call. */
	barrier_var(unused);
	if (!queue || !queue->chunks)
		return 1;
	bpf_map_delete_elem(&chunks, &(struct chunk_key){ slot, --queue->chunks });
	return 0;
}
REPEAT(chunks_drop, chunk_drop, 64)
REPEAT(chunks_drop_all, chunks_drop, 64)

/* From here on, none of the queue's memory is read. */
static __always_inline void queue_close(struct queue *queue)
{
	struct watch *watch = watch_at(queue->slot);

	if (watch)
		watch->word = 0;
	queue->dbrec = 0;
	chunks_drop_all(queue->slot, 0);
}

static __always_inline void slot_vacate(__u32 slot)
{
	bpf_map_delete_elem(&queues, &slot);
	slot_unlock(slot);
	bpf_map_push_elem(&free_slots, &slot, 0);
}

/* Frees a slot whose lock is held. `name` is removed if it is this slot's. */
__verified_alone int slot_free(__u32 slot, __u64 mm, __u64 object)
{
	struct queue *queue = queue_at(slot);

	if (slot_named(mm, object) == slot)
		bpf_map_delete_elem(&slots, &(struct queue_name){ mm, object });
	if (queue)
		queue_close(queue);
	slot_vacate(slot);
	return 0;
}

/* Returns a new slot with its lock held, or zero if there is no room or the name is taken. */
__verified_alone __u32 slot_claim(__u64 mm, __u64 object)
{
	struct queue *queue;
	__u32 slot = 0;

	for (int i = 0; i < 4 && !slot; i++)
		slot = slot_try_claim();
	queue = queue_at(slot);
	if (!queue)
		return 0;
	queue->slot = slot;
	queue->period_ns = IDLE_PERIOD_NS;
	queue->polled_ns = bpf_ktime_get_ns();
	if (!bpf_map_update_elem(&slots, &(struct queue_name){ mm, object }, &slot, BPF_NOEXIST))
		return slot;
	slot_vacate(slot);
	return 0;
}

#endif
