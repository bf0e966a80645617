/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Everything that is assumed about a driver stack that has no BTF, whose structures may differ from
 * any we know. The structures below begin in the same way from Linux 5.10 to 7.3. What is read from
 * them is checked before it is used: against our own maps, netlink's answers, or the WQEs.
 *
 *   ib_qp, ib_cq         the address of its ib_device
 *   ib_uobject           the address of the process's own object
 *   uverbs_attr_bundle   an ib_udata
 *   ib_udata             two buffers, then their sizes
 *   ib_qp_attr           as struct peeked_attributes
 *   ib_gid_attr          as struct peeked_gid
 *   ib_event             as struct nobtf_event
 *   ib_gid_table         a size, a mutex and an rwlock, then an array or a pointer to one
 *   ib_gid_table_entry   a kref and a work_struct, then an ib_gid_attr
 *   rdma_cm_id           three pointers, then its event handler
 *
 * Any other field is searched for. source/kernel_nobtf.bpf.c proves what it assumes of WRs and
 * completions, and discovery/targets.h that qp_type follows qp_num as it always has.
 */
#ifndef BPF_LIB_NOBTF_H
#define BPF_LIB_NOBTF_H

#include "lib/update.h"

#define UDATA_INPUT_SIZE (2 * sizeof(__u64))
#define CM_ID_HANDLER (3 * sizeof(__u64))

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

static __always_inline bool is_kernel_pointer(__u64 word)
{
	return word >> 56 == 0xff && !is_error_pointer(word);
}

static __always_inline struct uobject_info *made_as(__u64 uobject)
{
	return bpf_map_lookup_elem(&made, &(struct qp_alias){ KEY_BY_UOBJECT, uobject });
}

/* An ib_uobject points to its QP, CQ or other object within this many words. */
#define UOBJECT_WORDS 8

__verified_alone int uobject_points_to(__u64 uobject, __u64 object)
{
	for (__u64 i = 1; i < UOBJECT_WORDS; i++)
		if (word_at(uobject + i * sizeof(__u64)) == object)
			return true;
	return false;
}

/* Returns the ib_uobject of an ib_qp, ib_cq or the like that was created while tracing, or zero. */
__verified_alone __u64 uobject_of(__u64 object)
{
	for (__u64 i = 0; i < PEEK_WORDS; i++) {
		__u64 word = word_at(object + i * sizeof(__u64));

		if (made_as(word) && uobject_points_to(word, object))
			return word;
	}
	return 0;
}

/* An ib_qp and an ib_cq are longer than this, so none of these words points to a NIC's registers.
 */
#define HEAD_WORDS 20

/* Returns the address of the process's own object for an ib_cq of any age, or zero. */
__verified_alone __u64 handle_of(__u64 cq)
{
	for (__u64 i = 1; i < HEAD_WORDS; i++) {
		__u64 word = word_at(cq + i * sizeof(__u64));

		if (uobject_points_to(word, cq))
			return word_at(word);
	}
	return 0;
}

#endif
