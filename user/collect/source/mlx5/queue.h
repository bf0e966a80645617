/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the poller knows of any queue in a process's memory, whether it holds WQEs or CQEs. */
#ifndef COLLECT_SOURCE_MLX5_QUEUE_H
#define COLLECT_SOURCE_MLX5_QUEUE_H

#include <endian.h>
#include <stddef.h>
#include <string.h>
#include <sys/queue.h>

#include "host/bpf/maps.h"
#include "model/snapshot.h"
#include "util/rate_estimator.h"

/* Doubles are exact for whole numbers of this size. */
struct amount {
	double count;
	double bytes;
	/* For WQEs only. */
	double wqebbs;
	double packets; /* NAN if the MTU was not known */
};

/* `kind` and `index` are as in the `counts` map. */
struct sample_cell {
	uint32_t kind;
	uint32_t index;
	struct amount latest; /* in the current poll */
	struct amount scaled; /* the sum over finished polls, scaled up */
	struct amount read;   /* the same sum, not scaled up */
	uint64_t time_ns;     /* of the last poll that added to it */
};

struct sample {
	struct sample_cell *cells;
	size_t count;
	double unread; /* how many of the WRs in the cells are estimated */
};

/* Adds one WR, and returns the sum to which it was added. */
struct amount *sample_add(struct sample *sample, uint32_t kind, uint32_t index, uint64_t bytes);
/* Ends a poll, in which each WR stands for `weight`. Error CQEs are not scaled up. */
void sample_end_poll(struct sample *sample, double weight, uint64_t time_ns);
/* Scales up the WRs of all finished polls. */
void sample_scale(struct sample *sample, double factor);
void sample_clear(struct sample *sample);

struct generation {
	const struct maps *maps;
	struct qp_id qp;
	uint32_t resets;
	uint32_t generations; /* its slot's value when the `qps` map was last checked */
	bool over;
};

struct generation generation_take(const struct maps *maps, const struct qp_id *qp, uint32_t resets);
/* If true, all that was copied before the call was the QP's. Seldom needs a system call. */
bool generation_is_current(struct generation *generation);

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
