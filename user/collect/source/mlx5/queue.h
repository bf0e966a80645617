/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the reader needs to know of a queue in a process's memory, whatever is in it. */
#ifndef COLLECT_SOURCE_MLX5_QUEUE_H
#define COLLECT_SOURCE_MLX5_QUEUE_H

#include <sys/queue.h>

#include "collect/source/mlx5/sample.h"
#include "util/rate_estimator.h"

/* No look is larger. It is the whole of the largest send queue. */
#define POLL_MAX_BYTES (2U << 20)
/* Entries in a sample. */
#define POLL_SAMPLE 512
/* Entries a second that a queue is taken to be able to reach from rest, between two looks. */
#define QUEUE_SUDDEN_RATE 2e6

/* How the reader economises when it is short of time. */
enum throttle {
	THROTTLE_NONE,
	THROTTLE_SAMPLES, /* of a queue whose count is an estimate anyway, only the newest entries
			   */
	THROTTLE_DBRECS,  /* no entries: the look is only so that no record wraps */
};

/* One look at a queue: its record, two copies of some entries, and its record again. */
struct queue_poll {
	/* Given to `plan`. */
	uint64_t time_ns;
	uint32_t dbrec;
	enum throttle throttle;
	bool thorough; /* a report is due: look even if the record has not moved */
	/* Set by it. */
	uint32_t first; /* counted since the queue began */
	uint32_t count;
	uint32_t lead; /* the second copy begins so many entries earlier */
	bool peek;     /* one copy is enough, with no record after it */
	/* Given to `take`. */
	const uint8_t *copy;
	const uint8_t *again;
	uint32_t dbrec_after;
};

struct queue;

struct queue_kind {
	double span; /* the record wraps at this */
	/* Returns false if there is nothing to copy. */
	bool (*plan)(struct queue *queue, struct queue_poll *poll);
	/* Whether the memory is still the queue's. Asked after copying. */
	bool (*is_live)(struct queue *queue);
	/* Returns whether it wants another look at once. */
	bool (*take)(struct queue *queue, const struct queue_poll *poll);
};

struct queue {
	const struct queue_kind *kind;
	uint64_t dbrec; /* the address of the word that says how far it has got */
	uint64_t address;
	uint32_t entries; /* a power of two */
	uint32_t entry_size;
	struct rate_estimator rate;
	bool ended;    /* set by the reader, which looks at it no more */
	int error;     /* likewise, of the latest look */
	bool eager;    /* likewise: `take` wanted another */
	bool troubled; /* set by `take`, for the owner to see to */

	LIST_ENTRY(queue) link;
};

#endif
