// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/latency.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/util.h"

void latency_free(struct latency *latency)
{
	if (latency)
		free(latency->ops);
	free(latency);
}

struct latency *latency_copy(const struct latency *latency)
{
	struct latency *copy = must_copy(latency, sizeof(*latency));

	if (copy)
		copy->ops = must_copy(latency->ops, OP_COUNT * sizeof(*latency->ops));
	return copy;
}

void latency_count(struct latency *latency, enum op op, unsigned int bucket, uint64_t wrs,
		   uint64_t ns)
{
	if (!wrs && !ns)
		return;
	if (!latency->ops)
		latency->ops = must_alloc(OP_COUNT * sizeof(*latency->ops));
	histogram_add(&latency->ops[op], bucket, wrs, ns);
	latency->wrs += wrs;
	latency->ns += ns;
}

void latency_add(struct latency **sum, const struct latency *more)
{
	struct latency *total = *sum;

	if (!total)
		*sum = latency_copy(more);
	if (!total || !more)
		return;
	quality_merge(&total->quality, &more->quality);
	total->wrs += more->wrs;
	total->ns += more->ns;
	total->depth_seconds += more->depth_seconds;
	histograms_merge(&total->ops, more->ops, OP_COUNT);
	total->sightings += more->sightings;
	total->poll_period_ns = MAX(total->poll_period_ns, more->poll_period_ns);
}

bool latency_is_busy(const struct latency *latency)
{
	return latency && (latency->wrs || latency->depth_seconds > 0 || latency->sightings);
}

bool latency_is_idle(const struct latency *latency)
{
	return latency && !latency_is_busy(latency) &&
	       latency_quality_of_counts(latency).accuracy == ACCURACY_EXACT;
}

static bool is_polled(const struct latency *latency)
{
	return latency->quality.reasons & REASON(latency_polled);
}

struct quality latency_quality_of_counts(const struct latency *latency)
{
	struct quality quality = QUALITY_NOT_COLLECTED;

	if (latency)
		quality = latency->quality;
	if (quality.reasons == REASON(depth_unproven))
		return quality_judge(true, 0);
	quality.reasons &= ~REASON(depth_unproven);
	/* With an estimate in it, a figure is no lower bound. */
	if (quality.accuracy == ACCURACY_PARTIAL && is_polled(latency))
		quality.accuracy = ACCURACY_ESTIMATED;
	return quality;
}

/* WRs that were timed one by one are in buckets, and need no sightings. */
static bool is_mostly_chance(const struct latency *latency)
{
	uint64_t resolved = 0;

	if (!is_polled(latency) || latency->sightings >= MIN_SIGHTINGS)
		return false;
	for (int op = 0; latency->ops && op < OP_COUNT; op++)
		resolved += histogram_count_to(&latency->ops[op], SIZE_BUCKETS);
	return resolved <= latency->wrs / 2;
}

struct quality latency_quality_of_means(const struct latency *latency)
{
	struct quality quality = latency ? latency->quality : latency_quality_of_counts(NULL);

	if (quality.accuracy != ACCURACY_UNSEEN && is_mostly_chance(latency))
		return quality_judge(false, REASON(too_few_sightings));
	if (quality.accuracy == ACCURACY_PARTIAL)
		quality.accuracy = ACCURACY_ESTIMATED;
	return quality;
}
