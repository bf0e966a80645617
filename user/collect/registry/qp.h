/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* All that is known of one QP: who it is, which source counts it, and how well. */
#ifndef COLLECT_REGISTRY_QP_H
#define COLLECT_REGISTRY_QP_H

#include <sys/queue.h>

#include "collect/registry/device.h"
#include "collect/registry/owner.h"
#include "collect/registry/psn_counter.h"

/* Stands for a time before the tool started. */
#define LONG_AGO 1

/* How one direction of a QP is counted. Sources fill this in. */
struct coverage {
	const struct source *source;
	uint64_t since_ns;    /* from when nothing escapes it; zero: not yet */
	reason_set standing;  /* the reasons that hold until the source withdraws them */
	bool sees_all;	      /* however the requests are posted */
	uint64_t reported_ns; /* not theirs: any gap before this has been reported */

	/* Of the interval under way. */
	reason_set reasons;
	uint64_t unread;  /* the requests that scaling has added */
	uint64_t span_ns; /* from the last look at its queue for the last report, to this one's */
	uint64_t wrap_wqebbs; /* if the doorbell may have wrapped, how far it was seen to move */
	bool sampled;	      /* the probes were off for some of it */
	bool in_post;	      /* as it closed, the owner was in a call that has yet to be counted */
};

/* The requests of one kind and size bucket, as in the `counts` map. */
struct qp_cell {
	uint32_t kind;
	uint32_t index;
	struct cell mapped; /* what that map last held */
	struct cell total;
	struct cell reported;
	struct cell inferred; /* what scaling has added to `total` since, modulo 2^64 */
	/* Of what a send queue has added since the last report; see struct amount. */
	double wqebbs;
	double packets;
	/* Its part in what the QP has lately been seen to post. */
	double mix_count;
	double mix_bytes;
};

/* A QP's queues run from its creation, or a reset, to its next reset or its destruction. */
struct qp_epoch {
	unsigned int serial; /* from 1 */
	uint32_t resets;     /* as the `qps` map counts them */
	uint64_t began_ns;
	uint64_t ended_ns; /* zero while it goes on */
	struct dbrec_values first;
	struct dbrec_values last;
};

/* What a QP has posted that is not known to be complete. Sources fill this in. */
struct outstanding {
	uint64_t seen_ns; /* zero: never */
	uint32_t requests;
	uint32_t completed; /* changes as requests complete */
	bool awaited;	    /* one of them asks for a completion */
};

/* See collect/analysis/stall.h. */
struct stall_state {
	struct outstanding outstanding; /* as last reported */
	uint64_t found_ns;
	uint64_t moved_ns;
	uint64_t stuck_ns;
};

struct qp {
	LIST_ENTRY(qp) link;
	LIST_ENTRY(qp) due_link;
	uint64_t due_ns; /* when the sources should look at it again; zero: never */

	struct qp_binding binding;
	uint64_t bound_ns; /* since when the maps hold it; zero: they do not */
	struct owner *owner;
	struct device *device;	     /* NULL while unknown */
	struct qp_identity identity; /* but for the device's name, the type and the state */
	int64_t type;
	int64_t state;
	int64_t former_state;  /* before its latest change */
	uint64_t changed_ns;   /* when that was */
	uint64_t file;	       /* zero while unknown */
	uint32_t handle;       /* by which commands name it there */
	uint32_t mtu;	       /* zero while unknown */
	uint32_t pd;	       /* as a dump had it */
	struct verbs_qp verbs; /* as of the latest event that had it */

	/* On mlx5. */
	struct mlx5_queues queues;
	uint64_t queues_ns;
	struct qp_epoch epoch;
	struct qp_epoch past_epoch;

	bool selected;
	bool ended;
	bool untracked;	 /* netlink cannot be asked about it */
	bool unverified; /* its number and device are the process's word, not yet the kernel's */
	bool unresolved; /* only listed, until the next scan learns more */
	bool duplicate;	 /* it was provisional, and an event has since told of the same QP */
	bool stale;	 /* it wants a query before the next report */
	bool held_over;	 /* one report has left it to the next; see collect/interval.c */
	/* Without types, its completion queues are found as it leaves RESET, and only that once. */
	bool awaits_cqs;
	bool lost_cqs;
	unsigned int modifies;
	uint64_t queried_ns;

	uint64_t created_ns;
	uint64_t ready_ns; /* the earliest that it can have posted; zero: it cannot have */

	/* See collect/registry/psn.h. */
	int64_t first_psn;
	int64_t watched_psn;
	uint64_t quiet_until_ns;
	bool psn_moved;	    /* since the last report */
	bool psn_had_moved; /* in the interval before */
	struct psn_counter sent;
	struct psn_counter arrived;
	double unsent_packets; /* see collect/analysis/estimate.c */
	double early_packets;  /* see collect/analysis/passive.c */

	struct outstanding outstanding;
	struct stall_state stall;
	/* As error_index(), of failures that its queues still held when it was found. */
	uint32_t past_error;
	bool past_flush;
	uint32_t final_error; /* likewise, as it ended */
	uint64_t final_error_ns;
	uint64_t drained_ns; /* when its owner moved it to ERR; zero: it has not */
	uint64_t flushes;    /* that the journal is holding back, since... */
	uint64_t flushes_ns;

	struct coverage sends;
	struct coverage receives;
	unsigned int retries; /* of the probe source, since the QP last changed */
	struct mlx5_qp *mqp;  /* the ring source's */
	struct qp_cell *cells;
	size_t cell_count;
};

/* With the names of its device, type and state. */
struct qp_identity qp_identify(const struct qp *qp);

#endif
