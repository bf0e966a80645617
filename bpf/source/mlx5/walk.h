/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A walk through one queue: finding its pinned pages, the addresses of its entries, and summing its
 * WRs until they are known to be good. The includer defines pinned_address() and is_pinned().
 */
#ifndef BPF_SOURCE_MLX5_WALK_H
#define BPF_SOURCE_MLX5_WALK_H

#include "source/mlx5/queue.h"

#ifdef DIRECT_LOADS
static void *(*const rdonly_cast)(__u64 address, __u64 type) = (void *)RDONLY_CAST_PLACEHOLDER;

/* A load that faults gives zero. */
static __always_inline void copy_words(void *to, __u32 size, __u64 from)
{
	const volatile void *at = rdonly_cast(from, READABLE_STRUCT_PLACEHOLDER);

	if (size == sizeof(__u8))
		*(__u8 *)to = *(const volatile __u8 *)at;
	if (size == sizeof(__u32))
		*(__u32 *)to = *(const volatile __u32 *)at;
#pragma unroll
	for (__u32 i = 0; i < size / sizeof(__u64); i++) {
		__u64 word = ((const volatile __u64 *)at)[i];

		__builtin_memcpy((__u64 *)to + i, &word, sizeof(word));
	}
}
#else
#define copy_words(to, size, from) bpf_probe_read_kernel(to, size, (const void *)(from))
#endif

/* Copies from the lowest address up, and gives zeros for what cannot be read. */
#define read_kernel(to, from) copy_words(to, sizeof(*(to)), from)

/* Keeps later reads from being done before earlier ones, as x86 does anyway. */
static __always_inline void read_barrier(void)
{
#ifdef __TARGET_ARCH_arm64
	bpf_ktime_get_ns();
#endif
}

/* WRs of one kind and size bucket. */
struct tally {
	__u64 bytes;
	__u32 count;
	__u32 extra_wqebbs;
	__u32 name; /* the kind of cell above its index */
};

#define TALLIES 16
/* How many entries that are like the one before are taken in one call. */
#define ALIKE_AT_ONCE 32

/* The state of a walk through a queue. Linux 5.10 passes no pointer to a global function. */
struct walk {
	__u32 slot;
	__u32 mask;
	__u32 shift;
	__u32 offset;
	__u32 unit; /* the one that was read last */
	__u64 unit_address;
	__u64 copy; /* if this is not zero, units are read from the copy there; see sq.h */
	__u32 index;
	__u32 end;
	__u32 throttle;
	__u32 failures;
	__u32 overwritten; /* WQEBBs, in a count of what is outstanding */
	__u32 work;
	__u64 ending_ns; /* nonzero in a QP's last read */
	__u32 at_rest;	 /* no thread can be writing a WQE */

	struct qp_id qp;
	__u32 qpn;
	/* The latest WRs, which are all alike, and then the earlier ones. */
	__u32 op;
	__u64 size;
	__u32 count;
	__u32 extra_wqebbs;
	__u32 tallies_used;
	struct tally tallies[TALLIES];

	union {
		struct {
			__u32 transport;
			__u32 signaled;
			__u32 unknown_opcodes;
			__u32 last_index;
			__u64 last_id;
			__u64 bytes;
			__u32 segment;
			__u32 copy_first;
			__u32 copy_end;
			__u64 copy_address; /* zero: there is no copy */
			__u32 may_repeat;   /* the next WQE is likely to be like the last */
			__u32 byte_count;   /* of that one */
		};
		struct {
			__u32 step;
			__u32 overshot;
		};
		struct {
			__u64 mm;
			__u64 next; /* the address of the next unit to list */
			__u64 limit;
			struct chunk chunk;
		};
	};
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct walk);
} walks SEC(".maps");

static __always_inline struct walk *walk_get(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&walks, &zero);
}

static __always_inline void tallies_clear(struct walk *walk)
{
	walk->count = walk->extra_wqebbs = walk->tallies_used = 0;
}

static __always_inline void walk_begin(struct walk *walk, const struct queue *queue)
{
	walk->slot = queue->slot;
	walk->mask = queue->entries - 1;
	walk->shift = queue->shift;
	walk->offset = queue->offset;
	walk->unit = ~0U;
	walk->copy = 0;
	walk->failures = 0;
	tallies_clear(walk);
}

static __always_inline __u64 unit_address(__u32 slot, __u32 unit)
{
	struct chunk *chunk =
		bpf_map_lookup_elem(&chunks, &(struct chunk_key){ slot, unit / UNITS_IN_CHUNK });

	return chunk ? chunk->units[unit % UNITS_IN_CHUNK] : 0;
}

/* A sample's units each have a place of their own in its copy, even where it wraps. */
#define COPY_UNITS 16

static __always_inline __u32 place_in_copy(const struct walk *walk)
{
	__u32 is_extra = walk->unit > (walk->mask << walk->shift) >> UNIT_SHIFT;

	return (is_extra ? COPY_UNITS : walk->unit % COPY_UNITS) << UNIT_SHIFT;
}

/* No entry crosses the end of a unit. */
static __always_inline __u64 entry_address(struct walk *walk, __u32 index)
{
	__u32 at = walk->offset + ((index & walk->mask) << walk->shift);

	if (at >> UNIT_SHIFT != walk->unit) {
		walk->unit = at >> UNIT_SHIFT;
		walk->unit_address = walk->copy ? walk->copy + place_in_copy(walk) :
						  unit_address(walk->slot, walk->unit);
	}
	return walk->unit_address + (at & ((1 << UNIT_SHIFT) - 1));
}

/* How many entries lie one after another from `address`, where the walk is, before its end. */
static __always_inline __u32 entries_in_unit(const struct walk *walk, __u64 address)
{
	__u32 most = ((1 << UNIT_SHIFT) - (address & ((1 << UNIT_SHIFT) - 1))) >> walk->shift;
	__u32 before_wrap = walk->mask + 1 - (walk->index & walk->mask);

	most = most < before_wrap ? most : before_wrap;
	return most < walk->end - walk->index ? most : walk->end - walk->index;
}

/* Returns zero if the word cannot be read. */
__verified_alone __u64 entry_word(__u32 index, __u32 offset)
{
	struct walk *walk = walk_get();
	__u64 word = 0;

	if (walk)
		read_kernel(&word, entry_address(walk, index) + offset);
	return word;
}

enum {
	CHUNKS_LISTED = 1,
	CHUNKS_NOT_PINNED,
	CHUNKS_NO_ROOM,
};

__verified_alone int chunk_list(__u64 slot, __u64 unused)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();

	barrier_var(unused);
	if (!queue || !walk)
		return CHUNKS_NO_ROOM;
	for (int i = 0; i < UNITS_IN_CHUNK && walk->next < walk->limit; i++) {
		walk->chunk.units[i] = pinned_address(walk->mm, walk->next);
		if (!walk->chunk.units[i])
			return CHUNKS_NOT_PINNED;
		walk->next += 1 << UNIT_SHIFT;
	}
	if (bpf_map_update_elem(&chunks, &(struct chunk_key){ slot, queue->chunks }, &walk->chunk,
				BPF_ANY))
		return CHUNKS_NO_ROOM;
	queue->chunks++;
	return walk->next < walk->limit ? 0 : CHUNKS_LISTED;
}
REPEAT(chunks_list, chunk_list, 64)

/*
 * Lists the pages of a queue whose `entries` and `shift` are set, and begins a walk of it. Returns
 * whether they are all pinned. The addresses are the process's word.
 */
__verified_alone int queue_list_pages(__u32 slot, __u64 mm, __u64 address)
{
	struct queue *queue = queue_at(slot);
	struct walk *walk = walk_get();
	int result = 0;

	if (!queue || !walk || !address || address & ((1U << queue->shift) - 1) ||
	    !queue->entries || queue->entries & (queue->entries - 1))
		return false;
	chunks_drop_all(slot, 0);
	queue->offset = address & ((1 << UNIT_SHIFT) - 1);
	walk->mm = mm;
	walk->next = address - queue->offset;
	walk->limit = address + ((__u64)queue->entries << queue->shift);
	walk_begin(walk, queue);
	/* That is 256 MiB at most, and chunks_drop_all() goes as far. */
	for (int i = 0; i < 64 && !result && walk->limit > address; i++)
		result = chunks_list(slot, 0);
	return result == CHUNKS_LISTED;
}

/* The next pass polls the queue. */
static __always_inline void queue_watch_dbrec(const struct queue *queue)
{
	struct watch *watch = watch_at(queue->slot);

	if (!watch)
		return;
	watch->seen = ~0U;
	watch->word = queue->dbrec;
}

static __always_inline bool queue_open(struct queue *queue, __u64 mm, __u64 address, __u64 dbrec)
{
	queue->dbrec = dbrec % sizeof(__be32) ? 0 : pinned_address(mm, dbrec);
	if (queue->is_cq && dbrec == NO_DBREC)
		queue->dbrec = NO_DBREC;
	if (!queue->dbrec || !queue_list_pages(queue->slot, mm, address)) {
		queue_close(queue);
		return false;
	}
	queue_watch_dbrec(queue);
	return true;
}

static __always_inline __u32 dbrec_read(const struct queue *queue)
{
	__be32 value = 0;

	if (queue->dbrec != NO_DBREC)
		read_kernel(&value, queue->dbrec);
	return bpf_ntohl(value);
}

static __always_inline void count_for_reader(const struct qp_id *qp, __u32 kind, __u32 index,
					     __u64 count, __u64 bytes)
{
	count_add(qp, kind | CELL_OF_READER, index, count, bytes);
}

/* For the cells that hold a value. */
static __always_inline void queue_cell_set(const struct qp_id *qp, __u32 index, __u64 count,
					   __u64 bytes)
{
	struct cell_key key = { *qp, CELL_QUEUE | CELL_OF_READER, index };

	if (bpf_map_update_elem(&counts, &key, &(struct cell){ count, bytes }, BPF_ANY))
		count_loss(LOSS_COUNTS_MAP);
}

/* Adds the latest WRs to the tallies. The caller sees to it that one of those is free. */
__verified_alone int tally_latest(void)
{
	struct walk *walk = walk_get();
	__u32 name;

	if (!walk || !walk->count)
		return 0;
	name = walk->op << 16 | size_bucket(walk->size);
	for (__u32 i = 0; i < TALLIES; i++) {
		struct tally *tally = &walk->tallies[i];

		/* Else clang indexes by `tallies_used`, whose bounds the verifier does not know. */
		barrier_var(tally);
		if (i == walk->tallies_used) {
			*tally = (struct tally){ .name = name };
			walk->tallies_used++;
		} else if (tally->name != name) {
			continue;
		}
		tally->count += walk->count;
		tally->bytes += walk->count * walk->size;
		tally->extra_wqebbs += walk->extra_wqebbs;
		break;
	}
	walk->count = walk->extra_wqebbs = 0;
	return 0;
}

/* Returns whether there is room for one more WR. */
static __always_inline bool tally_add(struct walk *walk, __u32 op, __u64 size, __u32 count)
{
	if (walk->op == op && walk->size == size) {
		walk->count += count;
		return true;
	}
	tally_latest();
	walk->op = op;
	walk->size = size;
	walk->count = count;
	return walk->tallies_used < TALLIES - 1;
}

/* Moves the tallies to the cells of the walk's QP. */
__verified_alone int tallies_commit(void)
{
	struct walk *walk = walk_get();

	if (!walk)
		return 0;
	tally_latest();
	for (__u32 i = 0; i < TALLIES && i != walk->tallies_used; i++) {
		const struct tally *tally = &walk->tallies[i];

		count_for_reader(&walk->qp, tally->name >> 16, (__u16)tally->name, tally->count,
				 tally->bytes);
		if (tally->extra_wqebbs)
			count_for_reader(&walk->qp, CELL_EXTRA_WQEBBS + (tally->name >> 16),
					 (__u16)tally->name, tally->extra_wqebbs, 0);
	}
	walk->tallies_used = 0;
	return 0;
}

#endif
