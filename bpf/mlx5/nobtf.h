/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * All that is assumed of a driver stack that has no BTF, whose structures may differ from any we
 * know. These beginnings are the same from Linux 5.10 to 7.3, and what is read by them is checked
 * before it counts: against our own maps, netlink's answers, or the queues' entries.
 *
 *   ib_qp                the address of its ib_device
 *   ib_uobject           the address of the process's own object
 *   uverbs_attr_bundle   an ib_udata
 *   ib_udata             two buffers, then their sizes
 *   ib_qp_attr           as struct peeked_attributes
 *   ib_event             as struct nobtf_event
 *
 * Any other field is searched for.
 */
#ifndef BPF_MLX5_NOBTF_H
#define BPF_MLX5_NOBTF_H

#include "lib/update.h"
#include "mlx5/queues.h"

#define UDATA_INPUT_SIZE (2 * sizeof(__u64))

struct nobtf_event {
	__u64 device;
	__u64 element; /* an object, or in its lower half a port */
	__u32 type;
};

static __always_inline __u64 word_at(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

static __always_inline struct made_object *made_as(__u64 uobject)
{
	return bpf_map_lookup_elem(&made, &(struct qp_alias){ MADE_BY_OBJECT, uobject });
}

/* A uverbs object points at the kernel's within this many words. */
#define UOBJECT_WORDS 8

__verified_alone int stands_for(__u64 uobject, __u64 object)
{
	for (__u64 i = 1; i < UOBJECT_WORDS; i++)
		if (word_at(uobject + i * sizeof(__u64)) == object)
			return true;
	return false;
}

/* The uverbs object of a kernel's QP, CQ or the like, if it was made while we watched. Or zero. */
__verified_alone __u64 uobject_of(__u64 object)
{
	for (__u64 i = 0; i < PEEK_WORDS; i++) {
		__u64 word = word_at(object + i * sizeof(__u64));

		if (made_as(word) && stands_for(word, object))
			return word;
	}
	return 0;
}

/* Of an ibv_cq of the current process. Returns the address of its doorbell record, or zero. */
static __always_inline __u64 nobtf_describe_cq(struct cq_place *place, __u64 pid, __u64 handle)
{
	struct made_object *cq = bpf_map_lookup_elem(&made, &(struct qp_alias){ pid, handle });
	const struct mlx5_ib_create_cq *command;

	if (!cq || read_user(&place->entries, handle + VERBS_CQ_CQE))
		return 0;
	command = (const void *)cq->command;
	place->entries++;
	place->address = command->buf_addr;
	place->entry_size = command->cqe_size;
	return command->db_addr;
}

#endif
