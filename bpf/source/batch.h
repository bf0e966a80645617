/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A batch holds WRs between the call that posts them and its return, which says how many were
 * accepted. They are read on entry, since an accepted WR can complete and be reused on another CPU
 * before the call returns.
 *
 * The includer defines BATCH_CELLS, batch_find(), and wr_read() and sge_length() for its kind of
 * memory. A batch's key is two words, `who` and `what`, by which global functions find it.
 */
#ifndef BPF_SOURCE_BATCH_H
#define BPF_SOURCE_BATCH_H

#include "lib/count.h"

struct work_request {
	__u64 next;
	__u64 sg_list;
	__u32 num_sge;
	__u32 op;
};

static bool wr_read(struct work_request *request, __u64 address);
static bool sge_length(__u32 *length, __u64 sg_list, __u32 index);
static struct batch *batch_find(__u64 who, __u64 what);

#define UNREADABLE_SIZE (~0ULL)

struct batch_cell {
	__u64 bytes;
	__u32 count;
	__u32 name; /* op * SIZE_BUCKETS + bucket */
};

struct batch {
	struct qp_id qp;
	__u64 first;  /* the WR list, if the batch was posted as one */
	__u64 bad_wr; /* where the callee stores the WR that it refused */
	__u64 cursor;
	__u64 size; /* of the WR that is being read or built */
	__u32 op;
	__u32 building;
	__u32 miss;
	__u32 used;
	/* For uprobe.bpf.c. */
	__u64 completing; /* the QP whose ibv_wr_* batch this call posts */
	__u32 live;
	__u32 kept;
	/* For timing/ulp.h. */
	__u64 posted_ns;
	__u64 last_wr_id; /* that was recorded */

	__u64 who;
	__u64 what;
	struct batch_cell cells[BATCH_CELLS];
};

/* Too large for the stack. */
static const struct batch empty_batch;

static inline enum op op_of(__u32 opcode)
{
	switch (opcode) {
	case VERBS_RDMA_WRITE:
	case VERBS_RDMA_WRITE_WITH_IMM:
		return OP_WRITE;
	case VERBS_RDMA_READ:
		return OP_READ;
	case VERBS_SEND:
	case VERBS_SEND_WITH_IMM:
	case VERBS_SEND_WITH_INV:
	case VERBS_TSO:
		return OP_SEND;
	case VERBS_ATOMIC_CMP_AND_SWP:
	case VERBS_ATOMIC_FETCH_AND_ADD:
	case VERBS_MASKED_CMP_AND_SWP:
	case VERBS_MASKED_FETCH_AND_ADD:
	case VERBS_ATOMIC_WRITE:
		return OP_ATOMIC;
	default:
		return OP_OTHER;
	}
}

/* Other operations ignore their SGE list, or need not have a valid one. */
static inline bool op_has_payload(__u32 op)
{
	return op != OP_ATOMIC && op != OP_OTHER;
}

static inline __u64 op_size(__u32 op, __u64 length)
{
	return op_has_payload(op) ? length : op == OP_ATOMIC ? ATOMIC_BYTES : 0;
}

__verified_alone __u32 batch_cell_name(__u32 op, __u64 size)
{
	return op * SIZE_BUCKETS + size_bucket(size);
}

/* Adds the WR that the batch's `op` and `size` describe. */
__verified_alone int batch_add_by_key(__u64 who, __u64 what)
{
	struct batch *batch = batch_find(who, what);
	__u32 name;

	if (!batch)
		return 0;
	batch->size = op_size(batch->op, batch->size);
	name = batch_cell_name(batch->op, batch->size);
	for (__u32 i = 0; i < BATCH_CELLS; i++) {
		struct batch_cell *cell = &batch->cells[i];

		/* Else clang indexes by `used`, whose bounds the verifier does not know. */
		barrier_var(cell);
		if (i == batch->used) {
			*cell = (struct batch_cell){ batch->size, 1, name };
			batch->used++;
			return 0;
		}
		if (cell->name == name) {
			cell->bytes += batch->size;
			cell->count++;
			return 0;
		}
	}
	batch->miss = MISS_TOO_LONG;
	return 0;
}

static __always_inline void batch_add(struct batch *batch)
{
	batch_add_by_key(batch->who, batch->what);
}

/* An SGE list is summed in two nested loops, which keeps verification short. */
#define SGE_STRIDE 16

/* Of the entries from `first` on, a stride of them at most. */
__verified_alone __u64 stride_size(__u64 sg_list, __u32 first, __u32 entries)
{
	__u64 size = 0;
	__u32 length;

	for (__u32 i = 0; i < SGE_STRIDE && first + i < entries; i++) {
		if (!sge_length(&length, sg_list, first + i))
			return UNREADABLE_SIZE;
		size += length;
	}
	return size;
}

__verified_alone __u64 list_size(__u64 sg_list, __u64 entries)
{
	__u64 size = 0;

	if (entries >= MAX_SGES)
		return UNREADABLE_SIZE;
	for (__u32 first = 0; first < MAX_SGES && first < entries; first += SGE_STRIDE) {
		__u64 part = stride_size(sg_list, first, entries);

		if (part == UNREADABLE_SIZE)
			return part;
		size += part;
	}
	return size;
}

/* Sets `size` to the sum of an SGE list. Returns true, with `miss` set, if it cannot. */
static __always_inline bool batch_measure(struct batch *batch, __u64 sg_list, __u64 entries)
{
	batch->size = list_size(sg_list, entries);
	if (batch->size != UNREADABLE_SIZE)
		return false;
	batch->miss = MISS_UNREADABLE;
	return true;
}

/* With BATCH_REGISTRATIONS, the memory that a WR registers gets a cell too. */
static __always_inline void batch_add_registration(struct batch *batch)
{
#ifdef BATCH_REGISTRATIONS
	__u64 registration = registration_of(batch->cursor);

	if (!registration)
		return;
	batch->op = registration >> 32;
	batch->size = (__u32)registration;
	batch_add(batch);
#endif
}

/* These two return nonzero when the walk is over. */
__verified_alone int wr_list_step(__u64 who, __u64 what, __u64 end)
{
	struct batch *batch = batch_find(who, what);
	struct work_request request;

	if (!batch || !batch->cursor || batch->cursor == end)
		return 1;
	if (!wr_read(&request, batch->cursor)) {
		batch->miss = MISS_UNREADABLE;
		return 1;
	}
	batch->op = request.op;
	if (op_has_payload(request.op) && batch_measure(batch, request.sg_list, request.num_sge))
		return 1;
	batch_add(batch);
	if (request.op == OP_OTHER)
		batch_add_registration(batch);
	batch->cursor = request.next;
	return !request.next;
}

__verified_alone int wr_list_stride(__u64 who, __u64 what, __u64 end)
{
	for (int i = 0; i < WR_LIST_STRIDE; i++)
		if (wr_list_step(who, what, end))
			return 1;
	return 0;
}

__verified_alone int wr_list_strides(__u64 who, __u64 what, __u64 end)
{
	for (int i = 0; i < WR_LIST_STRIDE; i++)
		if (wr_list_stride(who, what, end))
			break;
	return 0;
}

/* Refills the batch from its WR list, up to but not including the WR at `end`. */
static __always_inline void wr_list_walk(struct batch *batch, __u64 end)
{
	batch->cursor = batch->first;
	batch->miss = MISS_NONE;
	batch->used = 0;
	wr_list_strides(batch->who, batch->what, end);
	if (batch->cursor == end || batch->miss)
		return;
	if (batch->cursor) {
		batch->miss = MISS_TOO_LONG;
	} else {
		/* The call failed, but bad_wr is not in the list, so nothing is known. */
		batch->miss = MISS_UNREADABLE;
		batch->used = 0;
	}
}

__verified_alone int batch_commit_by_key(__u64 who, __u64 what)
{
	struct batch *batch = batch_find(who, what);

	if (!batch)
		return 0;
	for (__u32 i = 0; i < BATCH_CELLS && i != batch->used; i++) {
		const struct batch_cell *cell = &batch->cells[i];

		count_add(&batch->qp, cell->name / SIZE_BUCKETS, cell->name % SIZE_BUCKETS,
			  cell->count, cell->bytes);
	}
	if (batch->miss)
		count_add(&batch->qp, CELL_MISSED, batch->miss, 1, 0);
	return 0;
}

static __always_inline void batch_commit(struct batch *batch)
{
	batch_commit_by_key(batch->who, batch->what);
}

/* Counts the WRs that a post accepted. `refused` is *bad_wr, which is read if the post failed. */
static inline void wr_list_commit(struct batch *batch, bool failed, __u64 refused)
{
	/* An overlong list may be circular, and the callee may have gone round it many times. */
	bool endless = batch->miss == MISS_TOO_LONG;

	if (failed && !refused) {
		batch->miss = MISS_UNREADABLE;
		batch->used = 0;
	} else if (failed || batch->miss == MISS_UNREADABLE) {
		/* A page that was not present on entry is now, since the callee has read it. */
		wr_list_walk(batch, refused);
	}
	if (endless)
		batch->miss = MISS_TOO_LONG;
	batch_commit(batch);
}

/* Makes an empty batch under `key`, replacing any that is there. */
static inline struct batch *batch_open(void *map, const void *key, __u64 who, __u64 what)
{
	struct batch *batch = NULL;

	if (!bpf_map_update_elem(map, key, &empty_batch, BPF_ANY))
		batch = bpf_map_lookup_elem(map, key);
	if (!batch) {
		count_loss(LOSS_CALL_MAP);
		return NULL;
	}
	batch->who = who;
	batch->what = what;
	return batch;
}

#endif
