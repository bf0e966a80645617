// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "fault.h"

#include <math.h>

#include "random.h"
#include "util/util.h"

struct victim victim = { .host = UNKNOWN, .unrecorded_host = UNKNOWN };
static void (*on_begun)(void);

/* The bytes of one collective, in the port's busier direction. */
static double load_of(const struct nic *nic)
{
	double sent = 0, received = 0;

	for (size_t i = 0; i < job.link_count; i++) {
		const struct link *link = job.links[i];

		if (!link->producer || !net_crosses_fabric(link))
			continue;
		sent += link->from->nic == nic ? link->weight : 0;
		received += link->to->nic == nic ? link->weight : 0;
	}
	return fmax(sent, received) * job.message_bytes * job.plan.loops * job.plan.messages;
}

static struct nic *choose_nic(void)
{
	struct nic *nic;

	do
		nic = &job.nics[random_below((uint64_t)job.plan.hosts * job.plan.nics)];
	while (!load_of(nic));
	return nic;
}

static struct rank *choose_rank(void)
{
	struct rank *chosen = NULL;
	int candidates = 0;

	for (struct rank *rank = job.ranks; rank < job.ranks + job.plan.ranks; rank++) {
		/* A proxy thread with no connection to serve could stop without any effect. */
		bool has_qp = job.plan.fault == FAULT_NOT_POLLING ? rank->has_busy_qps : rank->qps;

		if (has_qp != job.plan.victim_has_no_qp && !random_below(++candidates))
			chosen = rank;
	}
	return chosen;
}

static bool is_victim(const struct rank *rank)
{
	return rank == victim.rank || rank->nic == victim.nic;
}

bool fault_is_next_to(int host)
{
	for (size_t i = 0; i < job.link_count; i++) {
		const struct link *link = job.links[i];

		if (link->is_rdma && ((is_victim(link->from) && link->to->host == host) ||
				      (is_victim(link->to) && link->from->host == host)))
			return true;
	}
	return false;
}

/* In a large job a host chosen at random would rarely matter. */
static int choose_unrecorded_host(void)
{
	int hosts = job.plan.hosts;

	switch (victim.host == UNKNOWN ? 0 : random_below(3)) {
	case 0:
		return (int)random_below(hosts);
	case 1:
		return victim.host;
	default:
		return (victim.host + (random_chance(0.5) ? 1 : hosts - 1)) % hosts;
	}
}

bool fault_choose_victim(void)
{
	if (plan_has_link_fault(&job.plan)) {
		victim.nic = choose_nic();
		victim.host = victim.nic->host;
	} else if (job.plan.fault != FAULT_NONE) {
		victim.rank = choose_rank();
		if (!victim.rank)
			return false;
		victim.host = victim.rank->host;
	}
	if (job.plan.loses_recording)
		victim.unrecorded_host = choose_unrecorded_host();
	return true;
}

/* The victim delays nobody until it has used up its slack: the jitter, and its place in a tree. */
static double lateness(void)
{
	const struct plan *plan = &job.plan;

	return (plan->slowdown - 1) * plan->step_seconds + job.compute_seconds * plan->jitter / 2 +
	       (plan->pattern == PATTERN_TREE ? plan->collective_seconds : 0);
}

static double slow_rate(void)
{
	double compute_seconds = job.compute_seconds * (1 - job.plan.jitter);

	return load_of(victim.nic) / (job.plan.slowdown * job.plan.step_seconds - compute_seconds);
}

static void strike(void *subject)
{
	struct rank *rank = victim.rank;

	(void)subject;
	switch (job.plan.fault) {
	case FAULT_ABSENT:
		rank->enters_no_more = true;
		break;
	case FAULT_STOPPED:
		/* A signal does not stop a kernel that is already on the GPU. */
		rank->is_stopped = rank->enters_no_more = rank->proxy_is_halted = true;
		break;
	case FAULT_KILLED:
		rank->is_killed = rank->enters_no_more = true;
		rank->proxy_is_halted = rank->gpu_is_halted = true;
		break;
	case FAULT_NOT_POLLING:
		rank->proxy_is_halted = true;
		break;
	case FAULT_GPU_STALL:
		rank->gpu_is_halted = true;
		break;
	case FAULT_SLOW:
		rank->extra_seconds = lateness();
		break;
	case FAULT_SLOW_LINK:
		victim.nic->rate = slow_rate();
		break;
	case FAULT_DEAD_LINK:
		victim.nic->is_dead = true;
		victim.nic->is_down = random_chance(0.4);
		break;
	default:
		break;
	}
	on_begun();
}

void fault_arm(void (*then)(void))
{
	int fault = job.plan.fault;

	on_begun = then;
	if (fault == FAULT_NOT_POLLING || fault == FAULT_GPU_STALL) {
		int operations = victim.rank->lane_count * gpu_operations_per_lane();

		victim.rank->countdown = 1 + (int)random_below(operations);
		job.on_countdown = strike;
	} else {
		agenda_at(now + random_between(0, job.plan.step_seconds), strike, NULL);
	}
}
