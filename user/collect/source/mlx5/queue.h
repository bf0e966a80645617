/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the poller knows of any queue in a process's memory, whether it holds WQEs or CQEs. */
#ifndef COLLECT_SOURCE_MLX5_QUEUE_H
#define COLLECT_SOURCE_MLX5_QUEUE_H

#include <endian.h>
#include <string.h>
#include <sys/queue.h>

#include "collect/source/mlx5/sample.h"
#include "util/rate_estimator.h"

/* No poll copies more than this. It is the size of the largest send queue. */
#define POLL_MAX_BYTES (2U << 20)
/* How many WQEs or CQEs a throttled poll copies. */
#define POLL_SAMPLE 512
/* The rate, in entries a second, that an idle queue is assumed able to reach between two polls. */
#define QUEUE_SUDDEN_RATE 2e6

/* What the reader leaves out when it has used up its share of the CPU. */
enum throttle {
	THROTTLE_NONE,
	THROTTLE_SAMPLES, /* if a queue has lapped, copy only its newest entries */
	THROTTLE_DBRECS,  /* read only the doorbell records, so that none wraps unnoticed */
};

/* One poll: the doorbell record, two copies of some entries, and the doorbell record again. */
struct queue_poll {
	/* Given to `plan`. */
	uint64_t time_ns;
	uint32_t dbrec;
	enum throttle throttle;
	bool for_report; /* copy entries even if the doorbell record has not moved */
	/* Set by `plan`. */
	uint32_t first; /* the index to copy from, counted from the queue's start */
	uint32_t count;
	uint32_t lookback; /* the second copy begins so many entries earlier */
	bool peek;	   /* make only the first copy */
	/* Given to `take`. */
	const uint8_t *copy;
	const uint8_t *again;
	uint32_t dbrec_after;
};

struct queue;

struct queue_kind {
	double span; /* the doorbell record wraps at this value */
	/* Returns false if there is nothing to copy. */
	bool (*plan)(struct queue *queue, struct queue_poll *poll);
	/* Whether the memory still belongs to the queue. Called after each copy. */
	bool (*is_live)(struct queue *queue);
	/* Decodes the copies. Returns whether the queue should be polled again at once. */
	bool (*take)(struct queue *queue, const struct queue_poll *poll);
};

struct queue {
	const struct queue_kind *kind;
	uint64_t dbrec; /* the address of its doorbell record */
	uint64_t address;
	uint32_t entries; /* a power of two */
	uint32_t entry_size;
	struct rate_estimator rate;
	bool ended;	   /* set by the poller, which then skips the queue */
	int error;	   /* set by the poller: the result of the latest poll */
	bool poll_again;   /* set by the poller: what `take` returned */
	bool needs_review; /* set by `take`: the source should check whether to give it up */

	LIST_ENTRY(queue) link;
};

/* Reads a copy of a doorbell record, which is big-endian and may have any alignment. */
static inline uint32_t dbrec_value(const uint8_t *copy)
{
	uint32_t word;

	memcpy(&word, copy, sizeof(word));
	return be32toh(word);
}

#endif
