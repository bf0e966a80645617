// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/sq.h"

#include <math.h>
#include <sys/param.h>

#define SPAN 65536.0
/* A WR list that is being built can hide the newest WQE from one poll, but hardly from three. */
#define MAX_MISMATCHES 3
/* How much the first poll copies to validate the queue: enough for a whole WQE or two. */
#define VALIDATION_WQEBBS (4ULL * WQE_MAX_WQEBBS)
/* With no CPU time to spare, a queue that has moved less than this is left for later. */
#define URGENT_WQEBBS 4096

/* Moves the position to `dbrec`, after a poll that decoded `read` of the WQEBBs before it. */
static void advance(struct sq *sq, uint16_t dbrec, uint32_t read, uint64_t time_ns)
{
	uint16_t moved = dbrec - sq->position;
	struct rate_estimator before = sq->queue.rate;
	uint64_t gap_ns = rate_note(&sq->queue.rate, moved, time_ns);

	sq->may_have_wrapped |=
		moved && (rate_may_have_wrapped(&before, gap_ns, SPAN, QUEUE_SUDDEN_RATE) ||
			  rate_may_have_wrapped(&sq->queue.rate, gap_ns, SPAN, 0));
	sq->position = dbrec;
	sq->skipped += moved;
	if (!read)
		return;
	sq->lapped |= read < sq->skipped;
	/* Each poll is weighted by the WQEBBs that it covers, not by the time that has passed. */
	sample_end_poll(&sq->sample, (double)sq->skipped / read, time_ns);
	sq->wqebbs += sq->skipped;
	sq->skipped = 0;
}

static bool plan(struct queue *queue, struct queue_poll *poll)
{
	struct sq *sq = (struct sq *)queue;
	uint16_t moved = poll->dbrec - sq->position;
	uint64_t wanted = moved + sq->skipped;

	if (!wanted) {
		sq->has_position = true;
		sq->mismatches = 0;
		sq->mismatched = false;
		rate_note(&queue->rate, 0, poll->time_ns);
		return false;
	}
	if (poll->throttle == THROTTLE_DBRECS) {
		if (sq->validated && sq->has_position && moved >= URGENT_WQEBBS)
			advance(sq, poll->dbrec, 0, poll->time_ns);
		return false;
	}
	if (!sq->has_position)
		wanted = VALIDATION_WQEBBS;
	if (poll->throttle == THROTTLE_SAMPLES && wanted > queue->entries)
		wanted = MIN(wanted, POLL_SAMPLE);
	poll->count = MIN(wanted, queue->entries);
	poll->first = poll->dbrec - poll->count;
	poll->lookback = WQE_MAX_WQEBBS;
	return true;
}

static bool is_live(struct queue *queue)
{
	return generation_is_current(((struct sq *)queue)->generation);
}

static void count(void *context, const struct wqe *wqe)
{
	struct sq *sq = context;
	struct amount *sum;

	if (!sq->has_position)
		return;
	sq->unknown_opcode |= wqe->unknown_opcode;
	sum = sample_add(&sq->sample, wqe->op, bucket_of(wqe->bytes), wqe->bytes);
	sum->wqebbs += wqe->wqebbs;
	if (!sq->mtu)
		sum->packets = NAN;
	else if (wqe->op != OP_OTHER)
		sum->packets += wqe->bytes > sq->mtu ? ceil((double)wqe->bytes / sq->mtu) : 1;
}

static bool take(struct queue *queue, const struct queue_poll *poll)
{
	struct sq *sq = (struct sq *)queue;
	struct wqe_window window = { poll->copy, poll->again, poll->first, poll->count,
				     (uint16_t)(poll->dbrec_after - poll->dbrec) };
	struct wqe_scan_result result = wqe_scan(&sq->shape, &window, count, sq);
	bool overwritten =
		window.posted_since && window.posted_since + WQE_MAX_WQEBBS >= queue->entries;

	sq->validated |= result.reached_end;
	sq->mismatched = !sq->validated || (!result.wqebbs && !overwritten);
	if (sq->mismatched) {
		/* The doorbell record may be wrong too, so keep the position and poll again. */
		if (!sq->validated)
			sq_start_interval(sq);
		sq->mismatches += !overwritten;
		queue->needs_review = sq_is_invalid(sq);
		return !overwritten && sq->mismatches < MAX_MISMATCHES;
	}
	sq->mismatches = 0;
	if (!sq->has_position) {
		sq->has_position = true;
		sq->position = poll->dbrec;
		queue->rate.read_ns = poll->time_ns;
		return false;
	}
	advance(sq, poll->dbrec, result.wqebbs, poll->time_ns);
	/* A report needs some sample to scale up. */
	return poll->for_report && !sq->wqebbs;
}

static const struct queue_kind kind = { SPAN, plan, is_live, take };

void sq_init(struct sq *sq, const struct wqe_queue *shape, uint64_t address, uint64_t dbrec,
	     struct generation *generation, uint64_t began_ns)
{
	*sq = (struct sq){
		.queue = { &kind, dbrec, address, shape->wqebbs, WQEBB_SIZE,
			   .rate.read_ns = began_ns },
		.shape = *shape,
		.generation = generation,
		.has_position = began_ns,
		.since_ns = began_ns,
	};
}

bool sq_is_invalid(const struct sq *sq)
{
	return !sq->validated && sq->mismatches >= MAX_MISMATCHES;
}

void sq_set_final_dbrec(struct sq *sq, uint16_t dbrec, uint64_t time_ns)
{
	if (sq->has_position)
		advance(sq, dbrec, 0, time_ns);
}

/*
 * CQEs trail the doorbell record by less than the queue's length at each end of the interval, and
 * the QP's first CQE gives no distance. A wrap can be ruled out only if it exceeds all three
 * errors.
 */
void sq_rule_out_wrap(struct sq *sq, uint64_t completed_wqebbs)
{
	if (3 * sq->queue.entries < SPAN &&
	    completed_wqebbs <= sq->wqebbs + sq->skipped + sq->queue.entries)
		sq->may_have_wrapped = false;
}

reason_set sq_end_interval(struct sq *sq)
{
	reason_set reasons = 0;

	if (sq->skipped && sq->wqebbs) {
		sq->lapped = true;
		sample_scale(&sq->sample, (double)(sq->wqebbs + sq->skipped) / (double)sq->wqebbs);
		sq->wqebbs += sq->skipped;
		sq->skipped = 0;
	}
	if (sq->lapped)
		reasons |= REASON(queue_lapped);
	if (sq->unknown_opcode)
		reasons |= REASON(unknown_opcode);
	if (sq->skipped)
		reasons |= REASON(wqes_missed);
	if (sq->mismatched || !sq->has_position)
		reasons |= REASON(sq_mismatch);
	return reasons;
}

void sq_start_interval(struct sq *sq)
{
	sample_clear(&sq->sample);
	sq->since_ns = sq->queue.rate.read_ns;
	sq->wqebbs = 0;
	sq->skipped = 0;
	sq->lapped = false;
	sq->unknown_opcode = false;
	sq->may_have_wrapped = false;
}
