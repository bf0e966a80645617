// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The ranks' steps: a compute phase, then a collective's kernel. Within a kernel only the network
 * takes time: reductions and NVLink are instant, but have their buffers and their dependencies.
 */
#include <math.h>

#include "job.h"
#include "random.h"
#include "util/util.h"

/* Of successive collectives, if they are uneven. The first, and the mean, are 1. */
static const double uneven_sizes[] = { 1, 0.1, 1.9, 0.5, 1.5 };

static struct lane *ready;

/* In each loop of a ring, the first operation only sends and an extra one only receives. */
static int operations_per_loop(void)
{
	return job.plan.messages + (job.plan.pattern == PATTERN_RING);
}

int gpu_operations_per_lane(void)
{
	return job.plan.loops * operations_per_loop();
}

static int inputs_now(const struct lane *lane)
{
	return job.plan.pattern == PATTERN_RING && !lane->position ? 0 : lane->input_count;
}

static int outputs_now(const struct lane *lane)
{
	return lane->position == job.plan.messages ? 0 : lane->output_count;
}

void gpu_wake(struct lane *lane)
{
	if (lane->is_ready)
		return;
	lane->is_ready = true;
	lane->next_ready = ready;
	ready = lane;
}

static void enter_collective(void *subject)
{
	struct rank *rank = subject;

	if (rank->enters_no_more)
		return;
	if (++rank->collectives == 3 && !rank->number)
		job.third_entry = now;
	if (!rank->number)
		job.latest_entry = now;
	rank->busy_lanes = rank->lane_count;
	for (int i = 0; i < rank->lane_count; i++) {
		struct lane *lane = rank->lanes[i];

		lane->left = gpu_operations_per_lane();
		for (int input = 0; input < lane->input_count; input++) {
			lane->inputs[input]->wanted += (uint64_t)job.plan.loops * job.plan.messages;
			net_give_credits(lane->inputs[input]);
		}
		gpu_wake(lane);
	}
	gpu_run();
}

static void compute(struct rank *rank)
{
	double seconds = job.compute_seconds * (1 - random_between(0, job.plan.jitter));

	agenda_at(now + seconds + rank->extra_seconds, enter_collective, rank);
}

void gpu_start_all(void)
{
	for (int i = 0; i < job.plan.ranks; i++)
		compute(&job.ranks[i]);
}

static bool has_data_and_room(const struct lane *lane)
{
	for (int i = 0; i < inputs_now(lane); i++) {
		const struct link *link = lane->inputs[i];

		if (link->consumed == (link->is_rdma ? link->polled : link->produced))
			return false;
	}
	for (int i = 0; i < outputs_now(lane); i++) {
		const struct link *link = lane->outputs[i];

		if (link->produced ==
		    (link->is_rdma ? link->reaped : link->consumed) + job.plan.depth)
			return false;
	}
	return true;
}

static bool hold_if_too_far_ahead(struct lane *lane)
{
	struct ring *ring = lane->ring;

	if (!ring || lane->position < job.plan.max_lead ||
	    lane->done < ring->slowest + job.plan.max_lead)
		return false;
	if (!lane->is_held) {
		lane->is_held = true;
		lane->next_held = ring->held;
		ring->held = lane;
	}
	return true;
}

static void note_progress(struct ring *ring, uint64_t operation)
{
	int *passed = &ring->passed[operation % ring->span];

	if (++*passed < job.plan.ranks)
		return;
	*passed = 0;
	ring->slowest++;
	for (; ring->held; ring->held = ring->held->next_held) {
		ring->held->is_held = false;
		gpu_wake(ring->held);
	}
}

static void consume(struct link *link)
{
	link->consumed++;
	if (link->is_rdma)
		net_give_credits(link);
	else
		gpu_wake(link->producer);
}

static uint32_t message_size(const struct link *link)
{
	double bytes = job.message_bytes * link->weight;

	if (job.plan.has_uneven_sizes)
		bytes *= uneven_sizes[(link->from->collectives - 1) % ARRAY_SIZE(uneven_sizes)];
	return (uint32_t)fmin(bytes, UINT32_MAX);
}

static void produce(struct link *link)
{
	if (link->is_rdma) {
		link->sizes[link->produced++ % NCCL_STEPS] = message_size(link);
		net_post_sends(link);
	} else {
		link->produced++;
		gpu_wake(link->consumer);
	}
}

static void operate(struct lane *lane)
{
	for (int i = 0; i < inputs_now(lane); i++)
		consume(lane->inputs[i]);
	for (int i = 0; i < outputs_now(lane); i++)
		produce(lane->outputs[i]);
	if (lane->ring)
		note_progress(lane->ring, lane->done);
	lane->done++;
	if (++lane->position == operations_per_loop())
		lane->position = 0;
	if (!--lane->left && !--lane->rank->busy_lanes && job.is_repeating)
		compute(lane->rank);
}

static void run_lane(struct lane *lane)
{
	struct rank *rank = lane->rank;

	while (lane->left && has_data_and_room(lane) && !hold_if_too_far_ahead(lane)) {
		if (rank->countdown && !--rank->countdown)
			job.on_countdown(rank);
		if (rank->gpu_is_halted)
			return;
		operate(lane);
	}
}

void gpu_run(void)
{
	while (ready) {
		struct lane *lane = ready;

		ready = lane->next_ready;
		lane->is_ready = false;
		run_lane(lane);
	}
}
