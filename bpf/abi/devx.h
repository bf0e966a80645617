/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the programs that follow DEVX objects share with user space and with the reader. */
#ifndef BPF_ABI_DEVX_H
#define BPF_ABI_DEVX_H

#include "abi/shared.h"

enum devx_kind {
	DEVX_OTHER,
	DEVX_UMEM,
	DEVX_CQ, /* also a verbs CQ, which a DEVX QP can name by its number */
	DEVX_QP, /* this and those that follow carry traffic */
	DEVX_DCT,
	DEVX_ETHERNET, /* a raw Ethernet send or receive queue, which is not read */
};

static inline bool devx_kind_is_qp(__u32 kind)
{
	return kind == DEVX_QP || kind == DEVX_DCT;
}

/*
 * The value of the `objects` map, keyed by the address of the kernel's ib_uobject. For a QP that
 * address is its key in the `qps` and `places` maps too.
 */
struct devx_object {
	__u64 file; /* the kernel's ib_uverbs_file */
	__u64 serial;
	__u32 handle; /* within that file */
	__u32 number; /* the firmware's */
	__u16 kind;
	__u16 type; /* of a QP */

	/* Of a umem or a CQ. The address is zero if it is not in the process's own memory. */
	__u16 is_placed;
	__u16 entry_size;
	__u64 mm;
	__u64 address;
	__u64 length;
	__u64 dbrec;
	__u64 ibv_cq; /* of a verbs CQ */
};

/* The key of the `names` map, whose values are keys of `objects`. */
struct devx_name {
	__u64 file;
	__u32 kind;
	__u32 number;
};

/* Commands name a QP or a DCT by its handle, and umems and CQs by their numbers. */
static inline struct devx_name devx_name_of(const struct devx_object *object)
{
	if (devx_kind_is_qp(object->kind))
		return (struct devx_name){ object->file, DEVX_QP, object->handle };
	return (struct devx_name){ object->file, object->kind, object->number };
}

static inline void devx_place_cq(struct cq_place *place, __u64 key, const struct devx_object *cq)
{
	*place = (struct cq_place){ .object = key,
				    .address = cq->address,
				    .dbrec = cq->dbrec ?: NO_DBREC,
				    .entries = cq->entry_size ? cq->length / cq->entry_size : 0,
				    .entry_size = cq->entry_size,
				    .serial = cq->serial };
}

/* What the iterator writes for each descriptor of a uverbs device. */
struct devx_holder {
	struct process_info owner;
	__u64 file;
	__u64 mm;
	__u32 node;
	__u32 fd;
	__u64 pinned_pages;
};

/* The arguments of the program that user space runs around its use of a borrowed descriptor. */
struct devx_borrowing {
	__u64 step;
	__u64 fd; /* ours */
	__u64 file;
	__u64 handle;
};

enum devx_borrowing_step {
	BORROW_CHECK, /* fails with EBADF unless the descriptor is of that file */
	BORROW_LOCK,  /* fails with EBUSY if the process is about to change the object */
	BORROW_UNLOCK,
};

#define PROBE_WORDS 16

enum devx_probe_kind {
	PROBE_KERNEL, /* `words` are those at `address` */
	/* Of the file at `address`: the object whose handle is `number`, and the next to try. */
	PROBE_UOBJECT,
	/* The addresses of these are in `mm`, and no payload is passed on. */
	PROBE_PINNED,
	PROBE_SQ,    /* is this the send queue of QP `number`? */
	PROBE_CQ,    /* `words` are the QP numbers of its first CQEs, some with PROBED_SEND */
	PROBE_DBREC, /* is `dbrec` the doorbell record of that send queue? */
};

#define PROBED_SEND (1ULL << 32)

enum devx_verdict {
	VERDICT_NOT_PINNED,
	VERDICT_OTHER,
	VERDICT_BLANK,	/* it is as such a queue or record is before its first use */
	VERDICT_USED,	/* it has valid entries; a record points just past one */
	VERDICT_LATEST, /* a record points past the latest */
};

/* A question to bpf/discovery/devx_probe.bpf.c, and its answer. */
struct devx_probe {
	__u32 kind;
	__u32 number;
	__u64 mm;
	__u64 address;
	__u32 entries;
	__u32 entry_size;
	__u64 dbrec;

	__u32 verdict;
	/* UCX follows each of its records with the record's umem id and offset. */
	__u32 labelled_umem;
	__u64 labelled_offset;
	__u64 words[PROBE_WORDS];
};

#endif
