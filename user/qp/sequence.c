// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "qp/sequence.h"

#include "util/util.h"

#define SPAN (PSN_MASK + 1.0)
/* A step back of less than this is a retransmission. No QP has as many packets in flight. */
#define LONGEST_REWIND (1U << 20)
/* What a QP is taken to be able to reach from rest: 400 Gb/s in full packets. */
#define SUDDEN_RATE 12e6
/* Short of a wrap at that rate, and just over the default interval. */
#define LONGEST_PERIOD_NS (1100 * NS_PER_MS)
/* Looks are timed for a quarter of the way round, so that one may be late. */
#define MARGIN 4

static void move_to(struct sequence *sequence, uint32_t psn)
{
	sequence->begun = true;
	sequence->furthest = psn & PSN_MASK;
	sequence->latest = psn & PSN_MASK;
}

void sequence_begin(struct sequence *sequence, uint32_t psn, uint64_t time_ns)
{
	sequence->broken |= sequence->begun;
	sequence->anchored = true;
	sequence->anchor_ns = time_ns;
	sequence->pace = (struct pace){ .looked_ns = time_ns };
	move_to(sequence, psn);
}

void sequence_end(struct sequence *sequence)
{
	sequence->broken |= sequence->begun;
	sequence->begun = false;
	sequence->pace.rate = 0;
}

void sequence_observe(struct sequence *sequence, uint32_t psn, uint64_t time_ns)
{
	uint32_t forward = (psn - sequence->furthest) & PSN_MASK;
	bool behind = forward > PSN_MASK - LONGEST_REWIND;
	bool changed = (psn & PSN_MASK) != sequence->latest;
	uint64_t suspect_ns = sequence->suspect_ns, gap_ns;
	struct pace before = sequence->pace;

	sequence->suspect_ns = 0;
	if (!sequence->begun) {
		sequence_begin(sequence, psn, time_ns);
		sequence->broken = true;
		return;
	}
	gap_ns = pace_note(&sequence->pace, behind ? 0 : forward, time_ns);
	if (!changed)
		return;
	/* Behind, it may have got further meanwhile. What is sent again is not counted again. */
	if (behind || pace_may_have_wrapped(&before, gap_ns, SPAN, SUDDEN_RATE) ||
	    pace_may_have_wrapped(&sequence->pace, gap_ns + suspect_ns, SPAN, 0))
		sequence->broken = true;
	if (behind) {
		sequence->latest = psn & PSN_MASK;
		return;
	}
	if (!suspect_ns && sequence->pace.rate > 2 * before.rate)
		sequence->suspect_ns = gap_ns;
	sequence->moved += forward;
	move_to(sequence, psn);
}

uint64_t sequence_due(const struct sequence *sequence)
{
	if (!sequence->begun || !sequence->anchored)
		return UINT64_MAX;
	return sequence->pace.looked_ns +
	       pace_time_for(&sequence->pace, SPAN / MARGIN, LONGEST_PERIOD_NS);
}

struct psn_total sequence_total(const struct sequence *sequence, uint64_t closing_ns)
{
	bool current = !sequence->begun || sequence->pace.looked_ns >= closing_ns;

	/* Unless it was read at the interval's start, the movement may be an earlier one's. */
	if (!sequence->anchored && sequence->moved)
		return (struct psn_total){};
	return (struct psn_total){ sequence->moved, current && !sequence->broken };
}

void sequence_reported(struct sequence *sequence, uint64_t closing_ns)
{
	sequence->anchored = sequence->pace.looked_ns >= closing_ns;
	sequence->anchor_ns = sequence->pace.looked_ns;
	sequence->moved = 0;
	sequence->broken = false;
}
