/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* All that is known of one QP: who it is, which source counts it, and how well. */
#ifndef QP_QP_H
#define QP_QP_H

#include <sys/queue.h>

#include "qp/device.h"
#include "qp/owner.h"

/* Stands for a time before the tool started. */
#define LONG_AGO 1

/* How one direction of a QP is counted. Sources fill this in. */
struct watch {
	const struct source *source;
	uint64_t since_ns; /* from when nothing escapes it; zero: not yet */
	const char *blind; /* why nothing can be counted */
	const char *doubt; /* why the counts may be too high */
	uint64_t told_ns;  /* not theirs: any gap before this has been reported */
};

/* A cell of the `counts` map, as last read. */
struct qp_cell {
	uint32_t kind;
	uint32_t index;
	struct cell total;
	struct cell reported;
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
	struct verbs_qp verbs; /* as of the latest event that had it */

	bool selected;
	bool ended;
	bool untracked;	  /* netlink cannot be asked about it */
	bool claimed;	  /* its number and device are the process's word, not yet the kernel's */
	bool provisional; /* only listed, until the next scan learns more */
	bool stale;	  /* it wants a query before the next report */
	uint64_t queried_ns;

	uint64_t created_ns;
	uint64_t ready_ns; /* the earliest that it can have posted; zero: it cannot have */
	unsigned int modifies;

	/* See qp/psn.h. */
	int64_t first_psn;
	int64_t watched_psn;
	uint64_t quiet_until_ns;
	bool psn_moved;
	bool psn_had_moved;

	struct watch sends;
	struct watch receives;
	unsigned int retries; /* of the probe source, since the QP last changed */
	struct qp_cell *cells;
	size_t cell_count;
};

#endif
