/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the reader needs to know of a queue in a process's memory, whatever is in it. */
#ifndef RING_QUEUE_H
#define RING_QUEUE_H

#include <sys/queue.h>

#include "ring/sample.h"
#include "util/pace.h"

/* No look is larger. It is the whole of the largest send queue. */
#define LOOK_MOST_BYTES (2U << 20)
/* Entries in a sample. */
#define LOOK_SAMPLE 512
/* Entries a second that a queue is taken to be able to reach from rest, between two looks. */
#define QUEUE_SUDDEN_RATE 2e6

/* How the reader economises when it is short of time. */
enum thrift {
	THRIFT_NONE,
	THRIFT_SAMPLES, /* of a queue whose count is an estimate anyway, only the newest entries */
	THRIFT_RECORDS, /* no entries: the look is only so that no record wraps */
};

/* One look at a queue: its record, two copies of some entries, and its record again. */
struct look {
	/* Given to `plan`. */
	uint64_t time_ns;
	uint32_t record;
	enum thrift thrift;
	bool thorough; /* a report is due: look even if the record has not moved */
	/* Set by it. */
	uint32_t first; /* counted since the queue began */
	uint32_t count;
	uint32_t lead; /* the second copy begins so many entries earlier */
	bool glance;   /* one copy is enough, with no record after it */
	/* Given to `take`. */
	const uint8_t *copy;
	const uint8_t *again;
	uint32_t record_after;
};

struct queue;

struct queue_kind {
	double span; /* the record wraps at this */
	/* Returns false if there is nothing to copy. */
	bool (*plan)(struct queue *queue, struct look *look);
	/* Whether the memory is still the queue's. Asked after copying. */
	bool (*is_live)(struct queue *queue);
	/* Returns whether it wants another look at once. */
	bool (*take)(struct queue *queue, const struct look *look);
};

struct queue {
	const struct queue_kind *kind;
	uint64_t record; /* the address of the word that says how far it has got */
	uint64_t address;
	uint32_t entries; /* a power of two */
	uint32_t entry_size;
	struct pace pace;
	bool ended;    /* set by the reader, which looks at it no more */
	int error;     /* likewise, of the latest look */
	bool eager;    /* likewise: `take` wanted another */
	bool troubled; /* set by `take`, for the owner to see to */

	LIST_ENTRY(queue) link;
};

/* How well a queue was followed in one interval. */
struct queue_outcome {
	const char *blind;
	const char *lack;  /* why the counts are too low */
	const char *doubt; /* why they are an estimate */
};

#endif
