/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Netlink lists no DCT, and lists an XRC target as the kernel's. Without BTF, the older ones are
 * found in the list of a uverbs file's objects. That is entered at a QP which we are querying, and
 * which shows where the members of an ib_uobject and an ib_qp are. The list's lock is not taken,
 * but its entries are freed only after an RCU grace period.
 */
#ifndef BPF_DISCOVERY_TARGETS_H
#define BPF_DISCOVERY_TARGETS_H

#include "abi/targets.h"
#include "lib/nobtf.h"

#define WORD sizeof(__u64)
/* In an ib_qp, from qp_num to qp_type. */
#define QPN_TO_TYPE 12
#define RECENT_DESTRUCTIONS 64

struct target_search targets;

/* User space fills this in. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, struct file_key);
	__type(value, __u8);
} searched_files SEC(".maps");

/* A QP stays in the list while it is being destroyed, though its end has been reported. */
static __u64 destroyed[RECENT_DESTRUCTIONS];
static __u64 destroyed_count;

/* The offsets are in bytes. Were it static, clang would split it, and describe it wrongly in BTF.
 */
struct {
	__u64 start; /* the queried QP's ib_uobject */
	__u64 next;
	__u64 object_at;  /* in an ib_uobject */
	__u64 list_at;	  /* likewise */
	__u64 uobject_at; /* in an ib_qp */
	__u64 qpn_at;	  /* likewise */
} file_walk;

static __always_inline void targets_note_destruction(__u64 qp)
{
	if (!bpf_map_lookup_elem(&qps, &qp))
		destroyed[destroyed_count++ % RECENT_DESTRUCTIONS] = qp;
}

_Static_assert(FILE_KEY_WORDS + 2 == UOBJECT_WORDS, "a key leaves out the handle and the object");

static __always_inline __u64 file_key_word(__u64 uobject, __u64 index)
{
	__u64 at = (index + 1) * WORD;

	return at < file_walk.object_at ? word_at(uobject + at) : 0;
}

__verified_alone int learn_file(void)
{
	for (__u64 i = 0; i < FILE_KEY_WORDS; i++)
		targets.file.words[i] = file_key_word(file_walk.start, i);
	return 0;
}

__verified_alone int is_of_file(__u64 uobject)
{
	for (__u64 i = 0; i < FILE_KEY_WORDS; i++)
		if (targets.file.words[i] != file_key_word(uobject, i))
			return false;
	return true;
}

/* Returns whether `uobject` is the QP's, and has then noted where its members are. */
__verified_alone int learn_uobject(__u64 qp, __u64 uobject)
{
	__u64 at = WORD;

	/* A list in the QP that is empty points into the QP. */
	if ((__s64)word_at(uobject) <= 0 || !uobject_points_to(uobject, qp))
		return false;
	for (; at < UOBJECT_WORDS * WORD && word_at(uobject + at) != qp; at += WORD)
		;
	file_walk.start = uobject;
	file_walk.object_at = at;
	return true;
}

__verified_alone int learn_list(void)
{
	__u64 entry = file_walk.start + file_walk.object_at;

	for (int i = 0; i < UOBJECT_WORDS; i++) {
		entry += WORD;
		if (word_at(word_at(entry) + WORD) == entry) {
			file_walk.list_at = entry - file_walk.start;
			return true;
		}
	}
	return false;
}

__verified_alone int learn_qpn(__u64 qp)
{
	__u64 at = file_walk.uobject_at;

	for (int i = 0; i < 2 * HEAD_WORDS; i++) {
		at += sizeof(__u32);
		if ((__u32)word_at(qp + at) == targets.qpn &&
		    (__u32)word_at(qp + at + QPN_TO_TYPE) == targets.type) {
			file_walk.qpn_at = at;
			return true;
		}
	}
	return false;
}

__verified_alone int learn_offsets(__u64 qp)
{
	for (__u64 at = WORD; at < PEEK_WORDS * WORD; at += WORD) {
		file_walk.uobject_at = at;
		if (learn_uobject(qp, word_at(qp + at)))
			return learn_list() && learn_qpn(qp);
	}
	return false;
}

__verified_alone int was_destroyed(__u64 qp)
{
	for (int i = 0; i < RECENT_DESTRUCTIONS; i++)
		if (destroyed[i] == qp)
			return true;
	return false;
}

__verified_alone int note_if_target(__u64 uobject, __u64 handle)
{
	__u64 qp = word_at(uobject + file_walk.object_at), count = targets.count;
	__u32 type;

	if (word_at(qp + file_walk.uobject_at) != uobject || bpf_map_lookup_elem(&qps, &qp))
		return 0;
	/* The RDMA core never learns a DCT's number. */
	type = word_at(qp + file_walk.qpn_at + QPN_TO_TYPE);
	if (type != QP_TYPE_XRC_TGT &&
	    (type != QP_TYPE_DRIVER || (__u32)word_at(qp + file_walk.qpn_at)))
		return 0;
	if (was_destroyed(qp))
		return 0;
	if (count < MAX_TARGETS)
		targets.found[count] = (struct target){ qp, handle, type };
	targets.count++;
	return 0;
}

/* These return nonzero when the walk is over. */
__verified_alone int file_step(void)
{
	__u64 entry = file_walk.next, uobject = entry - file_walk.list_at, handle;

	if (uobject == file_walk.start) {
		targets.outcome = TARGETS_COMPLETE;
		return 1;
	}
	/* MRs have no handle, and the list's head is in no object. */
	handle = word_at(uobject);
	if (handle && is_of_file(uobject))
		note_if_target(uobject, handle);
	file_walk.next = word_at(entry);
	/* An entry that has just been removed points to itself. */
	return !file_walk.next || file_walk.next == entry;
}

__verified_alone int file_steps(void)
{
	for (int i = 0; i < 40; i++)
		if (file_step())
			return 1;
	return 0;
}

__verified_alone int file_strides(void)
{
	for (int i = 0; i < 40; i++)
		if (file_steps())
			return 1;
	return 0;
}

/* A file with more than 64,000 objects is not searched to its end. */
__verified_alone int targets_search(__u64 qp)
{
	targets.outcome = TARGETS_INCOMPLETE;
	if (!learn_offsets(qp))
		return 0;
	learn_file();
	if (bpf_map_lookup_elem(&searched_files, &targets.file)) {
		targets.outcome = TARGETS_NOT_SOUGHT;
		return 0;
	}
	file_walk.next = word_at(file_walk.start + file_walk.list_at);
	for (int i = 0; i < 40; i++)
		if (file_strides())
			break;
	return 0;
}

#endif
