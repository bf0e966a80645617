/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a seed chooses: the job's shape, NCCL's settings, and the fault. */
#ifndef SIMULATOR_PLAN_H
#define SIMULATOR_PLAN_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_RANKS 4096
#define MAX_RANKS_PER_HOST 8
#define MAX_ALL_TO_ALL_RANKS 32
#define NCCL_STEPS 8

#define INTERVALS 5
/* A fault slows steps no further than this, so that a recording still has several. */
#define MAX_SLOW_STEP_SECONDS 1.6

enum pattern {
	PATTERN_RING,
	PATTERN_TREE,
	PATTERN_ALL_TO_ALL,
	PATTERNS
};

enum fault {
	FAULT_ABSENT,
	FAULT_STOPPED,
	FAULT_KILLED,
	FAULT_NOT_POLLING,
	FAULT_SLOW,
	FAULT_SLOW_LINK,
	FAULT_DEAD_LINK,
	/* A seed never chooses these two. */
	FAULT_GPU_STALL,
	FAULT_NONE,
	FAULTS,
};

extern const char *const pattern_names[PATTERNS];
extern const char *const fault_names[FAULTS];

struct plan {
	uint64_t seed;
	/* Options may set these. The seed chooses those that are UNKNOWN. */
	int ranks;
	int ranks_per_host;
	int pattern;
	int fault;
	bool victim_has_no_qp;
	bool loses_recording;

	int hosts;
	int nics;	     /* of a host: one, or one for each rank */
	bool has_local_rdma; /* in place of NVLink */
	bool is_infiniband;
	bool has_slurm;
	double port_rate; /* in bytes a second */

	int channels;
	int depth; /* the messages that a connection's buffer holds */
	int qps;   /* of a connection */
	bool splits_data;
	bool has_adaptive_routing;
	bool preposts_receives;
	bool has_idle_connections;
	bool has_uneven_sizes;

	/* A collective is `loops` times `messages` on every connection. */
	int loops;
	int messages;
	int max_lead; /* in a shortened ring, over the slowest rank, in messages; else zero */
	uint64_t earlier_collectives;
	uint64_t idle_history;	    /* the messages that each idle connection has carried */
	uint64_t broadcast_history; /* those of a broadcast along the rings */

	double step_seconds;
	double collective_seconds;
	double jitter;	 /* of compute phases, as a share of them */
	double slowdown; /* of a step by the fault */
};

/* Returns what is wrong with the options, or NULL. */
const char *plan_complete(struct plan *plan);
bool plan_has_link_fault(const struct plan *plan);

#endif
