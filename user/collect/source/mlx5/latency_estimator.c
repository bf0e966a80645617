// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/latency_estimator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

/* Past this many gaps, the newest two become one. A process can keep any WRs outstanding. */
#define MAX_GAPS 4096

/* The CQEs of one gap, which are handed out to the oldest WRs. */
struct completions {
	struct gap gap;
	uint64_t of[OP_COUNT];
	uint64_t left;
};

static void forget_posts(struct latency_estimator *estimator)
{
	free(estimator->posted);
	estimator->posted = NULL;
	estimator->first = estimator->count = estimator->outstanding = 0;
}

static void add_posts(struct latency_estimator *estimator, struct gap gap, uint64_t wrs)
{
	if (!wrs)
		return;
	estimator->outstanding += wrs;
	if (estimator->first > estimator->count / 2) {
		estimator->count -= estimator->first;
		memmove(estimator->posted, estimator->posted + estimator->first,
			estimator->count * sizeof(*estimator->posted));
		estimator->first = 0;
	}
	if (estimator->count - estimator->first == MAX_GAPS) {
		estimator->posted[estimator->count - 1].gap.end_ns = gap.end_ns;
		estimator->posted[estimator->count - 1].wrs += wrs;
		return;
	}
	estimator->posted =
		must_grow(estimator->posted, estimator->count, sizeof(*estimator->posted));
	estimator->posted[estimator->count++] = (struct posted){ gap, wrs };
}

/* A time has a bucket if it is known to within a factor of two. */
static void time_wrs(struct latency *figures, enum op op, uint64_t wrs, struct gap posted,
		     struct gap completed)
{
	int64_t least = (int64_t)(completed.start_ns - posted.end_ns);
	int64_t most = (int64_t)(completed.end_ns - posted.start_ns);
	uint64_t ns = MAX(least + most, 0) / 2;

	if (op != COMPLETED_FAILED && posted.start_ns)
		latency_count(figures, op, least >= most / 2 ? bucket_of(ns) : SIZE_BUCKETS, wrs,
			      wrs * ns);
}

/* The order of a gap's CQEs is not known, so each op gets its share of these WRs. */
static void complete(struct latency *figures, struct completions *completions, struct gap posted,
		     uint64_t wrs)
{
	uint64_t among = completions->left;

	completions->left -= wrs;
	for (int op = 0; op < OP_COUNT && wrs; op++) {
		uint64_t of_op = completions->of[op];
		uint64_t share = (uint64_t)llround((double)wrs * (double)of_op / (double)among);

		share = MIN(MIN(share, wrs), of_op);
		time_wrs(figures, op, share, posted, completions->gap);
		completions->of[op] -= share;
		among -= of_op;
		wrs -= share;
	}
}

static void complete_oldest(struct latency_estimator *estimator, struct completions *completions)
{
	while (completions->left && estimator->first < estimator->count) {
		struct posted *oldest = &estimator->posted[estimator->first];
		uint64_t wrs = MIN(oldest->wrs, completions->left);

		complete(&estimator->figures, completions, oldest->gap, wrs);
		estimator->outstanding -= wrs;
		oldest->wrs -= wrs;
		estimator->first += !oldest->wrs;
	}
}

/* The QP's part of the CQEs that were overwritten is taken to be that of those that were read. */
static struct completions completions_since(const struct depth_sample *now,
					    const struct depth_sample *before, struct gap gap)
{
	uint32_t read = now->cqes_read - before->cqes_read,
		 lost = now->cqes_lost - before->cqes_lost;
	double scale = read && !(now->flags & DEPTH_IS_FIRST) ? 1 + (double)lost / read : 1;
	struct completions completions = { .gap = gap };

	for (int op = 0; op < OP_COUNT; op++) {
		uint32_t count = now->completed[op] - before->completed[op];

		completions.of[op] = now->completed[op] ? (uint64_t)llround(count * scale) : 0;
		completions.left += completions.of[op];
	}
	return completions;
}

/* The WQEs that were reused are taken to be like the rest. The first had the latest CQE. */
static double scale_for_overwritten(const struct depth_sample *sample)
{
	if (!sample->counted_wqebbs || !sample->wrs)
		return 1;
	return MAX((double)sample->wqebbs / sample->counted_wqebbs - 1.0 / sample->wrs, 0);
}

static void keep(struct latency_estimator *estimator, const struct depth_sample *sample)
{
	struct depth_sample before = estimator->latest;

	estimator->latest = *sample;
	/* After a reset, a sample lacks the ops that the QP has yet to use again. */
	for (int op = 0; op < OP_COUNT; op++)
		estimator->latest.completed[op] = sample->completed[op] ?: before.completed[op];
}

void latency_estimator_add(struct latency_estimator *estimator, const struct depth_sample *sample,
			   uint64_t round, uint64_t before_ns)
{
	bool is_next = round == estimator->round + 1 && !(sample->flags & DEPTH_IS_FIRST);
	struct gap gap = { is_next ? MAX(before_ns, estimator->latest.time_ns) : before_ns,
			   sample->time_ns };
	struct completions completions = completions_since(sample, &estimator->latest, gap);
	bool follows_unknown = sample->flags & DEPTH_IS_FIRST ?
				       sample->flags & DEPTH_CAME_LATE :
				       estimator->latest.flags & DEPTH_IS_UNKNOWN;
	double scale = scale_for_overwritten(sample), depth = sample->wrs * scale;
	uint64_t signaled = (uint64_t)llround(sample->signaled * scale);

	/* A QP with WRs outstanding is in every round, until it is reset or destroyed. */
	if (!is_next) {
		forget_posts(estimator);
		estimator->depth = 0;
	}
	keep(estimator, sample);
	estimator->round = round;
	if (sample->flags & DEPTH_IS_UNKNOWN) {
		forget_posts(estimator);
		return;
	}
	estimator->is_known = true;
	estimator->figures.sightings += signaled > 0;
	if (gap.end_ns > gap.start_ns)
		estimator->figures.depth_seconds +=
			((follows_unknown ? depth : estimator->depth) + depth) / 2 *
			(double)(gap.end_ns - gap.start_ns) / NS_PER_SECOND;
	estimator->depth = depth;
	if (follows_unknown)
		gap.start_ns = 0;
	add_posts(estimator, gap,
		  signaled + completions.left -
			  MIN(signaled + completions.left, estimator->outstanding));
	complete_oldest(estimator, &completions);
	/* More have left the queue than there were CQEs to be read. */
	completions = (struct completions){ .left = estimator->outstanding - signaled };
	completions.of[COMPLETED_FAILED] = completions.left;
	complete_oldest(estimator, &completions);
	if (!estimator->outstanding)
		forget_posts(estimator);
}

bool latency_estimator_take(struct latency_estimator *estimator, struct latency *latency)
{
	bool is_known = estimator->is_known || !(estimator->latest.flags & DEPTH_IS_UNKNOWN);

	*latency = estimator->figures;
	estimator->figures = (struct latency){};
	estimator->is_known = false;
	return is_known;
}

void latency_estimator_clear(struct latency_estimator *estimator)
{
	forget_posts(estimator);
	free(estimator->figures.ops);
}
