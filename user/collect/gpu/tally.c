// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/gpu/tally.h"

#include <string.h>
#include <sys/param.h>

#include "util/util.h"

/* How far a GPU's counters may lag, when they are checked against the rate of its links. */
#define MAX_LAG_SECONDS 1

static bool follows(const struct gpu_counter *now, const struct gpu_counter *before)
{
	return now->origin && now->origin == before->origin && now->value >= before->value;
}

static void count(struct gpu_tally *tally, const struct gpu_reading *reading, enum gpu_sum sum)
{
	uint64_t change = reading->counters[sum].value - tally->counters[sum].value;

	tally->gpu.sums[sum].value += change;
	tally->gpu.sums[sum].known = true;
	tally->gpu.totals[sum].value += change;
}

/* A sum over links also jumps when one leaves it or comes back to it. */
static bool are_bytes_sound(const struct gpu_tally *tally, const struct gpu_reading *reading,
			    double seconds)
{
	double most = (double)tally->gpu.links * (double)tally->link_bps / 8 *
		      (seconds + MAX_LAG_SECONDS);

	for (int way = 0; way < DIRECTIONS; way++) {
		const struct gpu_counter *now = &reading->counters[way];

		if (!follows(now, &tally->counters[way]) ||
		    (tally->gpu.links > 0 && tally->link_bps > 0 &&
		     (double)(now->value - tally->counters[way].value) > most))
			return false;
	}
	return true;
}

static void add_bytes(struct gpu_tally *tally, const struct gpu_reading *reading)
{
	double seconds = (double)(reading->time_ns - tally->read_ns) / NS_PER_SECOND;
	bool is_sound = are_bytes_sound(tally, reading, seconds);
	struct gpu *gpu = &tally->gpu;

	if (is_sound)
		gpu->seconds += seconds;
	else
		string_copy(gpu->note, tally->read_ns ? "its counters were reset, or jumped" :
							"its first reading came late");
	tally->has_gap |= !is_sound;
	for (int way = 0; way < DIRECTIONS; way++) {
		if (is_sound)
			count(tally, reading, way);
		gpu->rates[way] = is_sound ? (double)gpu->sums[way].value / gpu->seconds : UNKNOWN;
		gpu->totals[way].known = true;
		tally->counters[way] = reading->counters[way];
	}
	tally->read_ns = reading->time_ns;
}

static void add_errors(struct gpu_tally *tally, const struct gpu_reading *reading)
{
	const struct gpu_counter *now = &reading->counters[GPU_ERRORS];

	tally->has_errors = now->origin;
	if (!now->origin)
		return;
	if (follows(now, &tally->counters[GPU_ERRORS])) {
		count(tally, reading, GPU_ERRORS);
	} else {
		tally->gpu.sums[GPU_ERRORS].partial = true;
		string_copy(tally->gpu.note, "its counters of errors were reset, or came late");
	}
	tally->gpu.totals[GPU_ERRORS].known = true;
	tally->counters[GPU_ERRORS] = *now;
}

static void add_health(struct gpu_tally *tally, const struct gpu_reading *reading)
{
	int64_t carrying = reading->links_up == UNKNOWN ? reading->links : reading->links_up;
	struct gpu *gpu = &tally->gpu;

	if (reading->model[0])
		string_copy(gpu->model, reading->model);
	if (reading->uuid[0])
		string_copy(gpu->uuid, reading->uuid);
	if (reading->links != UNKNOWN)
		gpu->links = reading->links;
	gpu->links_up = reading->links_up;
	gpu->busy_percent = reading->busy_percent;
	if (reading->link_bps > 0)
		tally->link_bps = reading->link_bps;
	if (carrying <= 0)
		gpu->rate_bps = carrying;
	else if (reading->link_bps <= 0 ||
		 __builtin_mul_overflow(carrying, reading->link_bps, &gpu->rate_bps))
		gpu->rate_bps = UNKNOWN;
	tally->most_links_up = MAX(tally->most_links_up, gpu->links_up);
	add_errors(tally, reading);
}

/* The last good counters are kept, so that the next good ones make up for a failure. */
void gpu_tally_add(struct gpu_tally *tally, const struct gpu_reading *reading)
{
	if (reading->request.wants_health)
		add_health(tally, reading);
	/* A GPU whose links are all off, as for MIG, may have no counters, and needs none. */
	string_copy(tally->failure, tally->gpu.links_up ? reading->failure : "");
	if (reading->failure[0])
		tally->gpu.rates[GPU_TX_BYTES] = tally->gpu.rates[GPU_RX_BYTES] =
			tally->failure[0] ? UNKNOWN : 0;
	else
		add_bytes(tally, reading);
}

void gpu_tally_suspend(struct gpu_tally *tally, const char *why)
{
	struct gpu *gpu = &tally->gpu;

	string_copy(tally->failure, why);
	/* What this interval's readings have shown is still true. */
	if (why[0] && gpu->sums[GPU_TX_BYTES].known)
		return;
	gpu->links_up = gpu->rate_bps = gpu->busy_percent = UNKNOWN;
	gpu->rates[GPU_TX_BYTES] = gpu->rates[GPU_RX_BYTES] = UNKNOWN;
	tally->has_errors &= !why[0];
}

struct gpu gpu_tally_take(struct gpu_tally *tally)
{
	struct gpu taken = tally->gpu;
	struct port_figure *errors = &taken.sums[GPU_ERRORS];

	if (tally->failure[0])
		string_copy(taken.note, tally->failure);
	for (int way = 0; way < DIRECTIONS; way++)
		taken.sums[way].partial = tally->has_gap || tally->failure[0];
	/* They count in the interval in which they are read. */
	errors->known |= tally->has_errors && !errors->partial;

	memset(tally->gpu.sums, 0, sizeof(tally->gpu.sums));
	tally->gpu.seconds = 0;
	tally->gpu.note[0] = '\0';
	tally->has_gap = false;
	return taken;
}
