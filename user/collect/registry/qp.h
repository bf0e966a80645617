/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One QP: who it is, and what has been counted of it. Whatever only one part of the collector needs
 * is that part's own, in an extension (see struct observer).
 */
#ifndef COLLECT_REGISTRY_QP_H
#define COLLECT_REGISTRY_QP_H

#include "collect/registry/device.h"
#include "collect/registry/owner.h"
#include "collect/registry/psn.h"

/* Stands for a time before the tool started. */
#define LONG_AGO 1

/*
 * Names a live QP. That is by the address of the kernel's object where there is one and it is
 * known. Otherwise it is by number: netlink gives no address. For a DEVX QP, the object is its
 * ib_uobject.
 */
struct qp_key {
	uint64_t address;
	uint32_t device;
	uint32_t qpn;
	uint32_t port; /* only of QP 0 and QP 1, which every port has */
};

/* The time from a QP's creation, or a reset, to its next reset or its destruction. */
struct qp_epoch {
	unsigned int serial; /* from 1 */
	uint64_t began_ns;
	uint64_t ended_ns; /* zero while it goes on */
};

/* How far the registry's knowledge of a QP can be trusted, and when netlink is next asked. */
struct qp_evidence {
	bool untracked;	 /* netlink does not list it */
	bool unverified; /* its QPN and device come from the process, not yet the kernel */
	bool unresolved; /* it has only been listed, and a later scan has to learn more */
	bool duplicate;	 /* it was unresolved, and the registry has it under another key too */
	unsigned int modifies;
	uint64_t modified_ns;
	uint32_t pd;	  /* as a scan listed it */
	char chardev[16]; /* as the process names its device */

	/* The registry sets `stale` to ask for a query. Discovery clears it as it makes one. */
	bool stale;
	uint64_t queried_ns;
};

/* How one direction of a QP is counted. The source that it is assigned to fills this in. */
struct coverage {
	const struct source *source;
	uint64_t since_ns;     /* from when nothing escapes the source; zero: not yet */
	reason_set standing;   /* the reasons that hold until the source withdraws them */
	uint32_t queue_wqebbs; /* the size of the send queue, if that is read */
	bool sees_all;	       /* however the WRs are posted */
	bool is_fallback;      /* a better source could not find the queue */
	bool registers_io;     /* the peer uses only memory that is registered for each I/O */
	uint64_t reported_ns;  /* any gap before this has been reported */

	/* Of the interval under way. */
	reason_set reasons;
	/*
	 * Of a queue that is read. For sends, these are the WQEBBs that were decoded, and those
	 * that were posted and not read. For receives, they are the CQEs in the QP's CQs, of all
	 * the QPs that share them. The cells hold only what was read.
	 */
	uint64_t read_entries;
	uint64_t unread_entries;
	uint64_t moved_ns;     /* when a send queue that has lapped was last seen to move */
	bool may_have_wrapped; /* 65,536 WQEBBs, or two laps of a CQ, may be missing, many times */
	uint64_t span_ns; /* between the last polls of its queue for the last report and for this */
	bool sampled;	  /* the uprobes were detached for some of it */
	bool in_post;	  /* as it closed, the owner was in a call that has yet to be counted */
	bool out_of_post; /* it is known that it was in none */
};

/* The WRs of one kind and size bucket, as in the `counts` map. */
struct qp_cell {
	uint32_t kind;
	uint32_t index;
	struct cell mapped; /* what that map last held */
	struct cell total;
	struct cell reported;
	uint64_t extra_wqebbs; /* what the WQEs of `total` had beyond one each, if they were read */
	/* Its part in what the QP has lately been seen to post. */
	double mix_count;
	double mix_bytes;
};

/* What the cells do not say of failed completions. Each is an error_index(), or zero. */
struct qp_errors {
	uint32_t past_error; /* that its CQs still held when it was found */
	bool past_flush;
	uint32_t final; /* that only the read of them at its end found */
	uint64_t final_ns;
};

/* What a QP has posted that is not known to be complete. */
struct outstanding {
	uint64_t seen_ns; /* zero: never */
	uint32_t wrs;
	uint32_t completed; /* changes as WRs complete */
	bool signaled;	    /* one of them asks for a CQE */
};

struct qp {
	LIST_ENTRY(qp) link;
	struct {
		LIST_ENTRY(qp) link;
		uint64_t ns; /* zero: never; LONG_AGO: it has changed */
	} due;		     /* when the sources should see it again */

	struct qp_key key;
	struct qp_binding binding;
	uint64_t bound_ns; /* since when the maps hold it; zero: they do not */
	struct owner *owner;
	struct device *device;	     /* NULL while unknown */
	struct qp_identity identity; /* but for the device's name, the type and the state */
	int64_t type;
	int64_t state;
	uint32_t mtu; /* zero while unknown */
	uint64_t created_ns;
	uint64_t ready_ns; /* the earliest that it can have posted; zero: it cannot have */
	struct qp_epoch epoch;
	struct qp_evidence evidence;
	struct qp_psns psns;
	bool selected;
	bool ended;

	struct coverage sends;
	struct coverage receives;
	struct qp_cell *cells;
	size_t cell_count;
	struct qp_errors errors;
	struct outstanding outstanding;

	struct extensions extensions;
};

static inline struct qp_key qp_key_of_address(uint64_t address)
{
	return (struct qp_key){ .address = address };
}

static inline struct qp_key qp_key_of_number(uint32_t device, int64_t type, int64_t port,
					     uint32_t qpn)
{
	return (struct qp_key){ 0, device, qpn, verbs_is_special(type) ? port : 0 };
}

/* With the names of its device, type and state. */
struct qp_identity qp_identify(const struct qp *qp);

#endif
