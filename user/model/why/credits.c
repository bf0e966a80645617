// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tells which rank of a node has not entered the collective that the others are in. The connections
 * of one algorithm have all carried the same number of messages, so their counts lie close
 * together, and far from those of other algorithms. A rank that has entered has given credits
 * beyond them.
 */
#include <math.h>
#include <stdlib.h>

#include "model/why/rules.h"

/* Neighbours in a channel are at most one window of credits apart, and one of buffers. */
#define MAX_GAP 32

struct tally {
	int given; /* modulo MESSAGE_SPAN */
	int credits;
	struct process *process;
};

/* How far the first count is ahead of the second. */
static int lead(int64_t count, int64_t other)
{
	return (int16_t)(count - other);
}

static int compare_tallies(const void *a, const void *b)
{
	return COMPARE(((const struct tally *)a)->given, ((const struct tally *)b)->given);
}

/* Its credits that are outstanding; UNKNOWN if some cannot be counted. */
static int64_t credits_of(const struct process *process, double time)
{
	int64_t credits = 0;

	FOR_EACH_OWN_END(end, process) {
		const struct step *step = history_step_at(end->history, time);

		if (end->now->role != NCCL_RECEIVER)
			continue;
		if (!step || step->credits == UNKNOWN)
			return UNKNOWN;
		credits += step->credits;
	}
	return credits;
}

static size_t take_tallies(struct tally *tallies, const struct node *node, double time)
{
	size_t count = 0;

	FOR_EACH_END(end, node) {
		const struct step *step = history_step_at(end->history, time);

		if (end->now->role == NCCL_RECEIVER && (isinf(time) || end->history->data_at) &&
		    step && step->credits != UNKNOWN && step->delivered != UNKNOWN)
			tallies[count++] = (struct tally){
				(int)(((int64_t)step->delivered + step->credits) % MESSAGE_SPAN),
				step->credits, end->process
			};
	}
	qsort(tallies, count, sizeof(*tallies), compare_tallies);
	return count;
}

static bool starts_run(const struct tally *tallies, size_t count, size_t index)
{
	int gap = tallies[index % count].given - tallies[(index + count - 1) % count].given;

	return (index % count ? gap : gap + MESSAGE_SPAN) > MAX_GAP;
}

/*
 * Of the run of close counts that starts at `first`. Being lowest shows that a rank is late only if
 * no other can be. But one that has given no more than another has yet received is late for sure.
 */
static struct process *late_in_run(const struct node *node, const struct tally *tallies,
				   size_t count, size_t first, bool is_anyones)
{
	bool is_sure = false, has_all = !node->may_hide_ranks, has_others = false;
	int least = tallies[first].given;
	struct process *late = NULL;

	FOR_EACH_PROCESS(process, node)
		process->is_in_run = false;
	for (size_t i = first; i == first || (i < first + count && !starts_run(tallies, count, i));
	     i++) {
		const struct tally *tally = &tallies[i % count];

		tally->process->is_in_run = true;
		if (tally->given == least && !tally->process->has_entered) {
			if (late && late != tally->process)
				return NULL;
			late = tally->process;
		} else if (tally->process != late) {
			has_others |= tally->given != least;
			is_sure |= tally->credits && !lead(tally->given - tally->credits, least);
		}
	}
	FOR_EACH_PROCESS(process, node)
		has_all &= process->is_in_run || process->has_entered;
	return (has_others && (has_all || is_anyones)) || (is_sure && !node->job->is_ring) ? late :
											     NULL;
}

struct process *credits_laggard(const struct node *node, double time, bool is_among_receivers)
{
	struct tally *tallies = must_alloc(node->end_count * sizeof(*tallies));
	size_t count = take_tallies(tallies, node, time);
	struct process *laggard = NULL;
	bool is_disputed = false;

	FOR_EACH_PROCESS(process, node)
		process->has_entered = credits_of(process, time) > 0;
	for (size_t i = 0; i < count && !is_disputed; i++) {
		struct process *late =
			starts_run(tallies, count, i) ?
				late_in_run(node, tallies, count, i, is_among_receivers) :
				NULL;

		is_disputed = late && laggard && late != laggard;
		laggard = late ?: laggard;
	}
	free(tallies);
	return laggard && !is_disputed && !credits_of(laggard, time) ? laggard : NULL;
}

/* Over the receiver's QPs from the sender that are of one algorithm: its count less `base`. */
static int sum_leads(const struct process *receiver, const struct process *sender, int64_t base,
		     int *qps)
{
	int sum = 0;

	*qps = 0;
	FOR_EACH_OWN_END(end, receiver) {
		if (end->now->role == NCCL_RECEIVER && end->peer && end->peer->process == sender &&
		    end->now->delivered != UNKNOWN &&
		    abs(lead(end->now->delivered, base)) <= MAX_GAP) {
			sum += lead(end->now->delivered, base);
			++*qps;
		}
	}
	return sum;
}

/* In a tree or an all-to-all, two ranks have sent each other as much whenever a collective ends. */
static bool is_level_with(const struct process *process, const struct end *creditor)
{
	int64_t base = creditor->now->delivered;
	int qps, their_qps;

	return sum_leads(process, creditor->process, base, &qps) ==
		       sum_leads(creditor->process, process, base, &their_qps) &&
	       qps && qps == their_qps;
}

/*
 * A ring enters a host at one rank and leaves it at another. Each rank after the first has sent its
 * own share, in one message or two, and there the ring stops if the first has given no credit.
 */
static bool blocks_ring(const struct process *process, const struct end *creditor)
{
	int others = (int)process->job->ranks_per_node - 1, qps, their_qps;
	int64_t base = creditor->now->delivered;

	FOR_EACH_OWN_END(end, process) {
		int behind;

		if (others < 1 || creditor->peer->process == process ||
		    end->now->role != NCCL_RECEIVER || !end->peer ||
		    abs(lead(end->now->delivered, base)) > MAX_GAP)
			continue;
		behind = sum_leads(creditor->process, creditor->peer->process, base, &their_qps) -
			 sum_leads(process, end->peer->process, base, &qps);
		return qps == their_qps && behind >= others && behind % others == 0;
	}
	return false;
}

/*
 * If some connection of the node has carried less than the creditor's, the node has stopped within
 * a collective, and equal counts mean nothing. QPs that take turns differ by one.
 */
static bool is_at_start(const struct node *node, const struct end *creditor)
{
	FOR_EACH_END(end, node) {
		const struct end *receiver = end->now->role == NCCL_RECEIVER ? end : end->peer;
		int behind;

		if (!receiver || receiver->now->role != NCCL_RECEIVER ||
		    receiver->now->delivered == UNKNOWN)
			continue;
		behind = lead(creditor->now->delivered, receiver->now->delivered);
		if (behind > 1 && behind <= MAX_GAP)
			return false;
	}
	return true;
}

static bool is_absent(const struct process *process, bool is_only_receiver)
{
	if (credits_of(process, INFINITY))
		return false;
	FOR_EACH_OWN_END(end, process)
		if (end->peer && end_starves(end->peer) && is_level_with(process, end->peer) &&
		    is_at_start(process->node, end->peer))
			return true;
	FOR_EACH_END(end, process->node)
		if (is_only_receiver && end->peer && end_starves(end->peer) &&
		    blocks_ring(process, end->peer))
			return true;
	return false;
}

/*
 * The channel that leaves the host at an absent rank has carried nothing of this collective, so its
 * count is that rank's too. One that is behind only since it was the root of a broadcast has less.
 */
static bool matches_creditor(const struct process *process)
{
	FOR_EACH_END(end, process->node) {
		if (!end->peer || !end_starves(end->peer) || end->peer->now->delivered == UNKNOWN)
			continue;
		FOR_EACH_OWN_END(own, process)
			if (own->now->role == NCCL_RECEIVER &&
			    own->now->delivered == end->peer->now->delivered &&
			    is_at_start(process->node, end->peer))
				return true;
	}
	return false;
}

size_t credits_find_absent(const struct node *node, const struct process **absent)
{
	const struct process *laggard = credits_laggard(node, INFINITY, false);
	size_t count = 0, receivers = 0;

	FOR_EACH_PROCESS(process, node)
		receivers += process->receives_nccl;
	FOR_EACH_PROCESS(process, node) {
		if ((process == laggard && matches_creditor(process)) ||
		    is_absent(process, receivers == 1)) {
			*absent = process;
			count++;
		}
	}
	return count;
}
