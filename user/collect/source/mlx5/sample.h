/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What has been read of a queue since the last report, scaled up for what was not. No I/O. */
#ifndef COLLECT_SOURCE_MLX5_SAMPLE_H
#define COLLECT_SOURCE_MLX5_SAMPLE_H

#include <stddef.h>

#include "model/snapshot.h"

/* Doubles are exact for whole numbers of this size. */
struct amount {
	double count;
	double bytes;
	/* Of send entries only. */
	double wqebbs;
	double packets; /* NAN if the MTU was not known */
};

/* Named as in the `counts` map. */
struct sample_cell {
	uint32_t kind;
	uint32_t index;
	struct amount latest; /* in the look under way */
	struct amount settled;
	struct amount read; /* the same, not scaled */
	uint64_t time_ns;   /* of the last look that found one */
};

struct sample {
	struct sample_cell *cells;
	size_t count;
	double unread; /* the requests in the cells that were inferred */
};

/* Adds one, and returns the sum that it has joined. */
struct amount *sample_add(struct sample *sample, uint32_t kind, uint32_t index, uint64_t bytes);
/* Ends a look, in which each request stands for `weight`. Failures stand for themselves. */
void sample_settle(struct sample *sample, double weight, uint64_t time_ns);
/* Multiplies all the requests that are settled. */
void sample_scale(struct sample *sample, double factor);
void sample_clear(struct sample *sample);

#endif
