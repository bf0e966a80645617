// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tells which rank of a node has not entered the collective that the others are in. The channels of
 * one algorithm have all carried the same number of messages, so their counts of credits lie close
 * together, and far from those of other algorithms. A rank that is late has the lowest of them.
 */
#include <stdlib.h>

#include "model/why/rules.h"

/* Neighbours in a channel are at most one window of credits apart, and one of buffers. */
#define MAX_GAP 32

struct tally {
	int given; /* modulo MESSAGE_SPAN */
	struct process *process;
};

static int compare_tallies(const void *a, const void *b)
{
	return COMPARE(((const struct tally *)a)->given, ((const struct tally *)b)->given);
}

static bool is_at_rest(const struct process *process, double time)
{
	FOR_EACH_OWN_END(end, process)
	{
		const struct step *step = history_step_at(end->history, time);

		if (end->now->role == NCCL_RECEIVER && (!step || step->credits))
			return false;
	}
	return true;
}

static size_t take_tallies(struct tally *tallies, const struct node *node, double time)
{
	size_t count = 0;

	FOR_EACH_END(end, node)
	{
		const struct step *step = history_step_at(end->history, time);

		if (end->now->role == NCCL_RECEIVER && step && step->credits != UNKNOWN &&
		    step->delivered != UNKNOWN)
			tallies[count++] = (struct tally){
				(int)(((int64_t)step->delivered + step->credits) % MESSAGE_SPAN),
				end->process
			};
	}
	qsort(tallies, count, sizeof(*tallies), compare_tallies);
	return count;
}

static int gap_before(const struct tally *tallies, size_t count, size_t index)
{
	int gap = tallies[index % count].given - tallies[(index + count - 1) % count].given;

	return index % count ? gap : gap + MESSAGE_SPAN;
}

/* Of the run of close counts that starts at `first`, if every rank of the node is in it. */
static struct process *lowest_of_run(const struct node *node, const struct tally *tallies,
				     size_t count, size_t first)
{
	struct process *lowest = tallies[first].process;
	size_t ranks = 0;
	bool is_alone = true;

	FOR_EACH_PROCESS(process, node)
	process->is_in_run = false;
	for (size_t i = first;
	     i == first || (i < first + count && gap_before(tallies, count, i) <= MAX_GAP); i++) {
		const struct tally *tally = &tallies[i % count];

		is_alone &= tally->process == lowest || tally->given != tallies[first].given;
		ranks += !tally->process->is_in_run;
		tally->process->is_in_run = true;
	}
	return is_alone && ranks == node->process_count ? lowest : NULL;
}

struct process *credits_laggard(const struct node *node, double time)
{
	struct tally *tallies = must_alloc(node->end_count * sizeof(*tallies));
	size_t count = take_tallies(tallies, node, time);
	struct process *laggard = NULL;
	bool is_disputed = node->may_hide_ranks || node->process_count == 1;

	for (size_t i = 0; i < count && !is_disputed; i++) {
		struct process *lowest = gap_before(tallies, count, i) > MAX_GAP ?
						 lowest_of_run(node, tallies, count, i) :
						 NULL;

		is_disputed = lowest && laggard && lowest != laggard;
		laggard = lowest ?: laggard;
	}
	free(tallies);
	return laggard && !is_disputed && is_at_rest(laggard, time) ? laggard : NULL;
}
