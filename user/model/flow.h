/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Payload that moved in one direction, with how well it is known. Flows can simply be added. */
#ifndef MODEL_FLOW_H
#define MODEL_FLOW_H

#include <stdint.h>

#include "model/quality.h"

#define FLOW_UNBOUNDED ((uint64_t)INT64_MAX)

/* Zeros are a flow that is unseen and lacks nothing, which changes no sum. */
struct flow {
	uint64_t bytes;
	uint64_t low;	  /* the truth is at least this */
	uint64_t high;	  /* and at most this, plus `missing` */
	uint64_t missing; /* the most that `bytes` makes no allowance for */
	bool is_seen;
	bool is_estimate;
};

#define FLOW_UNSEEN ((struct flow){ .missing = FLOW_UNBOUNDED })

struct flow flow_exact(uint64_t bytes);
struct flow flow_at_least(uint64_t bytes);
/* Bounds that leave `bytes` out are widened. */
struct flow flow_estimate(uint64_t bytes, uint64_t low, uint64_t high);
struct flow flow_plus(struct flow a, struct flow b);

/* An estimate stays one while what it may lack is small beside it. */
enum accuracy flow_accuracy(struct flow flow);
/* The figure to show, which is a lower bound if it is partial. */
uint64_t flow_value(struct flow flow);
/* The most that the truth can be; FLOW_UNBOUNDED if nothing bounds it. */
uint64_t flow_most(struct flow flow);
/* It is known that nothing moved. */
bool flow_is_none(struct flow flow);

#endif
