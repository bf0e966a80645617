/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What has been read of a queue since the last report, and that scaled up for the rest. No I/O. */
#ifndef COLLECT_SOURCE_MLX5_SAMPLE_H
#define COLLECT_SOURCE_MLX5_SAMPLE_H

#include <stddef.h>

#include "model/snapshot.h"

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
	struct amount latest;  /* in the current poll */
	struct amount settled; /* the sum over finished polls, scaled up */
	struct amount read;    /* the same sum, not scaled up */
	uint64_t time_ns;      /* of the last poll that added to it */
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

#endif
