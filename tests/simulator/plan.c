// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "plan.h"

#include <math.h>
#include <sys/param.h>

#include "random.h"
#include "util/util.h"

#define MIN_RANKS 8
#define MIN_STEP_SECONDS 0.02
#define MAX_STEP_SECONDS 0.5

/* The messages over RDMA that a case may cost. One over NVLink is much cheaper to simulate. */
#define BASE_BUDGET 400000.0
#define BUDGET_PER_RANK 400.0
#define NVLINK_COST 0.15

const char *const pattern_names[PATTERNS] = { "ring", "tree", "all-to-all" };
const char *const fault_names[FAULTS] = { "absent",	 "stopped",   "killed",
					  "not-polling", "slow",      "slow-link",
					  "dead-link",	 "gpu-stall", "none" };

bool plan_has_link_fault(const struct plan *plan)
{
	return plan->fault == FAULT_SLOW_LINK || plan->fault == FAULT_DEAD_LINK;
}

static bool is_slowed(const struct plan *plan)
{
	return plan->fault == FAULT_SLOW || plan->fault == FAULT_SLOW_LINK;
}

static int choose_ranks_per_host(const struct plan *plan)
{
	int count = plan->victim_has_no_qp ? 4 << random_below(2) : 1 << random_below(4);

	while (plan->ranks != UNKNOWN &&
	       (plan->ranks % count || (plan->ranks == count && count > 1)))
		count /= 2;
	return count;
}

static int choose_ranks(const struct plan *plan)
{
	int most = plan->pattern == PATTERN_ALL_TO_ALL ? MAX_ALL_TO_ALL_RANKS : MAX_RANKS;
	int hosts = (int)lround(random_log_uniform(MIN_RANKS, most) / plan->ranks_per_host);

	if (hosts == 1 && (plan->victim_has_no_qp || plan->loses_recording))
		hosts = 2;
	return hosts * plan->ranks_per_host;
}

static int choose_pattern(const struct plan *plan)
{
	if (plan->ranks <= MAX_ALL_TO_ALL_RANKS && !plan->victim_has_no_qp && random_chance(0.33))
		return PATTERN_ALL_TO_ALL;
	return random_chance(0.55) ? PATTERN_RING : PATTERN_TREE;
}

static void choose_hardware(struct plan *plan)
{
	bool has_one_nic = plan->victim_has_no_qp || (plan->hosts > 1 && random_chance(0.25));

	plan->nics = has_one_nic ? 1 : plan->ranks_per_host;
	plan->has_local_rdma = plan->hosts == 1 || (plan->ranks_per_host > 1 &&
						    !plan->victim_has_no_qp && random_chance(0.2));
	plan->is_infiniband = random_chance(0.5);
	plan->has_slurm = random_chance(0.5);
	plan->port_rate = 100e9 / 8 * (1 << random_below(3));
}

static void choose_settings(struct plan *plan)
{
	/* NCCL makes enough channels to use every NIC. */
	if (plan->nics > 2 && !plan->has_local_rdma)
		plan->channels = plan->nics;
	else if (plan->nics == 2 && !plan->has_local_rdma)
		plan->channels = 2 << random_below(2);
	else
		plan->channels = 1 << random_below(2);
	/* In NCCL's Simple protocol, a ring's message takes two of the steps. */
	plan->depth = NCCL_STEPS >> (plan->pattern == PATTERN_RING && random_chance(0.5));
	plan->qps = random_chance(0.2) ? 2 << random_below(2) : 1;
	plan->splits_data = plan->qps > 1 && random_chance(0.5);
	plan->has_adaptive_routing = random_chance(plan->is_infiniband ? 0.8 : 0.1);
	plan->preposts_receives = random_chance(plan->fault == FAULT_NONE ? 0.33 : 0.15);
	plan->has_idle_connections = random_chance(0.5);
	plan->has_uneven_sizes = random_chance(plan->fault == FAULT_NONE ? 0.5 : 0.2);
}

static void choose_history(struct plan *plan)
{
	plan->earlier_collectives = (uint64_t)random_log_uniform(1, 1e6);
	plan->idle_history = random_chance(0.5) ? (uint64_t)random_log_uniform(1, 1e6) : 0;
	plan->broadcast_history = random_chance(0.3) ? (uint64_t)random_log_uniform(1, 1e5) : 0;
}

static void choose_times(struct plan *plan)
{
	plan->step_seconds = random_log_uniform(MIN_STEP_SECONDS, MAX_STEP_SECONDS);
	plan->jitter = random_between(0.01, 0.08);
	plan->slowdown = is_slowed(plan) ? random_log_uniform(1.5, 10) : 1;
}

/* What it costs to send one message on every busy connection. */
static double cost_of_round(const struct plan *plan)
{
	bool is_full_mesh = plan->pattern == PATTERN_ALL_TO_ALL;
	double each = plan->pattern == PATTERN_TREE ? 2 * plan->channels : plan->channels;
	double all = plan->ranks * (is_full_mesh ? plan->ranks - 1 : each);
	double rdma = is_full_mesh || plan->has_local_rdma ? all : plan->hosts * each;

	return rdma + (all - rdma) * NVLINK_COST;
}

/* The messages on each connection in each collective that the budget allows. */
static double affordable_messages(const struct plan *plan)
{
	bool keeps_running = is_slowed(plan) || plan->fault == FAULT_NONE;
	double steps = keeps_running ? (INTERVALS + 1) / (plan->step_seconds * plan->slowdown) : 0;

	return (BASE_BUDGET + BUDGET_PER_RANK * plan->ranks) / cost_of_round(plan) / (steps + 2.5);
}

/*
 * A ring of N ranks sends 2N(N - 1) messages, which is too many to simulate when N is large. A
 * shortened ring sends fewer and larger ones. It keeps the dependency of each rank on all the
 * others by bounding its lead, at no less than it takes to fill the buffers of a whole host and
 * its neighbour.
 */
static void choose_ring_messages(struct plan *plan)
{
	int min_lead = (plan->ranks_per_host + 3) * plan->depth;
	int affordable = (int)affordable_messages(plan);
	int whole = 2 * (plan->ranks - 1);

	plan->messages = MIN(whole, MAX(affordable, min_lead + 2 * plan->depth));
	if (plan->messages < whole)
		plan->max_lead = MAX(min_lead, plan->messages / 2);
	else
		plan->loops += (int)random_below(MIN(affordable / whole, 4));
}

static void choose_messages(struct plan *plan)
{
	plan->loops = 1;
	if (plan->pattern == PATTERN_RING) {
		choose_ring_messages(plan);
	} else {
		double most = fmin(fmax(affordable_messages(plan), 3 * NCCL_STEPS), 128);

		plan->messages = (int)random_log_uniform(4, most);
	}
	while (affordable_messages(plan) < plan->messages && plan->step_seconds < MAX_STEP_SECONDS)
		plan->step_seconds = fmin(plan->step_seconds * 1.1, MAX_STEP_SECONDS);
	plan->slowdown = fmin(plan->slowdown, MAX_SLOW_STEP_SECONDS / plan->step_seconds);
	plan->collective_seconds = plan->step_seconds * random_between(0.1, 0.7);
	if (plan->fault == FAULT_NONE && random_chance(0.3))
		plan->step_seconds += random_log_uniform(2, 20);
}

static const char *check(const struct plan *plan)
{
	if (plan->ranks < 2 || plan->ranks % plan->ranks_per_host)
		return "the ranks must be at least two, and fill their hosts";
	if (plan->pattern == PATTERN_ALL_TO_ALL && plan->ranks > MAX_ALL_TO_ALL_RANKS)
		return "too many ranks for an all-to-all";
	if (plan->victim_has_no_qp && (plan_has_link_fault(plan) || plan->fault == FAULT_NONE ||
				       plan->fault == FAULT_NOT_POLLING))
		return "that fault cannot strike a rank that has no QP";
	return NULL;
}

const char *plan_complete(struct plan *plan)
{
	random_seed(plan->seed);
	if (plan->fault == UNKNOWN)
		plan->fault = (int)(plan->seed % FAULT_GPU_STALL);
	if (plan->ranks_per_host == UNKNOWN)
		plan->ranks_per_host = choose_ranks_per_host(plan);
	if (plan->ranks == UNKNOWN)
		plan->ranks = choose_ranks(plan);
	if (plan->pattern == UNKNOWN)
		plan->pattern = choose_pattern(plan);
	if (check(plan))
		return check(plan);
	plan->hosts = plan->ranks / plan->ranks_per_host;
	choose_hardware(plan);
	choose_settings(plan);
	choose_history(plan);
	choose_times(plan);
	choose_messages(plan);
	return NULL;
}
