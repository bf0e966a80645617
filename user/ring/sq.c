// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "ring/sq.h"

#include <math.h>
#include <sys/param.h>

#define SPAN 65536.0
/* A batch that is being built can hide the newest entry from one look, but hardly from three. */
#define MOST_STRIKES 3
/* Enough to hold a whole entry or two. */
#define HISTORY_BLOCKS (4ULL * WQE_MOST_BLOCKS)
/* A queue that has moved less than this can wait until there is time to read it. */
#define HURRIED_BLOCKS 4096

/* Moves on to `record`, having read so many of the blocks before it. */
static void advance(struct sq *sq, uint16_t record, uint32_t read, uint64_t time_ns)
{
	uint16_t moved = record - sq->position;
	struct pace before = sq->queue.pace;
	uint64_t gap_ns = pace_note(&sq->queue.pace, moved, time_ns);

	sq->may_have_wrapped |=
		moved && (pace_may_have_wrapped(&before, gap_ns, SPAN, QUEUE_SUDDEN_RATE) ||
			  pace_may_have_wrapped(&sq->queue.pace, gap_ns, SPAN, 0));
	sq->position = record;
	sq->owed += moved;
	if (!read)
		return;
	sq->lapped |= read < sq->owed;
	/* A look stands for its own stretch: a phase counts by its length, not its time. */
	sample_settle(&sq->sample, (double)sq->owed / read, time_ns);
	sq->blocks += sq->owed;
	sq->owed = 0;
}

static bool plan(struct queue *queue, struct look *look)
{
	struct sq *sq = (struct sq *)queue;
	uint16_t moved = look->record - sq->position;
	uint64_t wanted = moved + sq->owed;

	if (!wanted) {
		sq->placed = true;
		sq->strikes = 0;
		sq->stuck = false;
		pace_note(&queue->pace, 0, look->time_ns);
		return false;
	}
	if (look->thrift == THRIFT_RECORDS) {
		if (sq->trusted && sq->placed && moved >= HURRIED_BLOCKS)
			advance(sq, look->record, 0, look->time_ns);
		return false;
	}
	if (!sq->placed)
		wanted = HISTORY_BLOCKS;
	if (look->thrift == THRIFT_SAMPLES && wanted > queue->entries)
		wanted = MIN(wanted, LOOK_SAMPLE);
	look->count = MIN(wanted, queue->entries);
	look->first = look->record - look->count;
	look->lead = WQE_MOST_BLOCKS;
	return true;
}

static bool is_live(struct queue *queue)
{
	return lease_holds(((struct sq *)queue)->lease);
}

static void count(void *context, const struct wqe *wqe)
{
	struct sq *sq = context;
	struct amount *sum;

	if (!sq->placed)
		return;
	sq->foreign |= wqe->foreign;
	sum = sample_add(&sq->sample, wqe->op, bucket_of(wqe->bytes), wqe->bytes);
	sum->blocks += wqe->blocks;
	if (!sq->mtu)
		sum->packets = NAN;
	else if (wqe->op != OP_OTHER)
		sum->packets += wqe->bytes > sq->mtu ? ceil((double)wqe->bytes / sq->mtu) : 1;
}

static bool take(struct queue *queue, const struct look *look)
{
	struct sq *sq = (struct sq *)queue;
	struct wqe_window window = { look->copy, look->again, look->first, look->count,
				     (uint16_t)(look->record_after - look->record) };
	struct wqe_yield yield = wqe_scan(&sq->shape, &window, count, sq);
	bool outrun =
		window.posted_since && window.posted_since + WQE_MOST_BLOCKS >= queue->entries;

	sq->trusted |= yield.took_last;
	sq->stuck = !sq->trusted || (!yield.blocks && !outrun);
	if (sq->stuck) {
		/* The doorbell may be no better than the entries, so stay, and look again. */
		if (!sq->trusted)
			sq_reported(sq);
		sq->strikes += !outrun;
		queue->troubled = sq_is_discredited(sq);
		return !outrun && sq->strikes < MOST_STRIKES;
	}
	sq->strikes = 0;
	if (!sq->placed) {
		sq->placed = true;
		sq->position = look->record;
		queue->pace.looked_ns = look->time_ns;
		return false;
	}
	advance(sq, look->record, yield.blocks, look->time_ns);
	/* A report needs some sample to scale up. */
	return look->thorough && !sq->blocks;
}

static const struct queue_kind kind = { SPAN, plan, is_live, take };

void sq_init(struct sq *sq, const struct wqe_queue *shape, uint64_t address, uint64_t record,
	     struct lease *lease, uint64_t began_ns)
{
	*sq = (struct sq){
		.queue = { &kind, record, address, shape->blocks, WQE_BLOCK,
			   .pace.looked_ns = began_ns },
		.shape = *shape,
		.lease = lease,
		.placed = began_ns,
		.since_ns = began_ns,
	};
}

bool sq_is_discredited(const struct sq *sq)
{
	return !sq->trusted && sq->strikes >= MOST_STRIKES;
}

void sq_finish(struct sq *sq, uint16_t record, uint64_t time_ns)
{
	if (sq->placed)
		advance(sq, record, 0, time_ns);
}

/*
 * Completions trail the doorbell by less than the queue's length, at each end of the interval,
 * and the first of all says nothing. A lap of the doorbell has to stand out from all that.
 */
void sq_confirm(struct sq *sq, uint64_t completed_blocks)
{
	if (3 * sq->queue.entries < SPAN &&
	    completed_blocks <= sq->blocks + sq->owed + sq->queue.entries)
		sq->may_have_wrapped = false;
}

struct queue_outcome sq_conclude(struct sq *sq)
{
	struct queue_outcome outcome = {};

	if (sq->owed && sq->blocks) {
		sq->lapped = true;
		sample_scale(&sq->sample, (double)(sq->blocks + sq->owed) / (double)sq->blocks);
		sq->blocks += sq->owed;
		sq->owed = 0;
	}
	if (sq->lapped)
		outcome.doubt =
			"the send queue was overwritten before all of it was read; --source probe counts every request, at a cost";
	if (sq->foreign)
		outcome.lack = "requests of an unknown kind are counted as other, with no bytes";
	if (sq->owed)
		outcome.lack =
			"requests were posted, and gone before any could be read; --source probe counts every request, at a cost";
	if (sq->stuck || !sq->placed)
		outcome.lack =
			"the send queue's entries do not match its doorbell; try --source probe";
	return outcome;
}

void sq_reported(struct sq *sq)
{
	sample_clear(&sq->sample);
	sq->since_ns = sq->queue.pace.looked_ns;
	sq->blocks = 0;
	sq->owed = 0;
	sq->lapped = false;
	sq->foreign = false;
	sq->may_have_wrapped = false;
}
