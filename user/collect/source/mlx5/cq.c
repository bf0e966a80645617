// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The record says how many entries the program has polled. The card may be up to a lap beyond
 * that, and each entry has the parity of the lap that wrote it.
 */
#include "collect/source/mlx5/cq.h"

#include <errno.h>
#include <sys/param.h>

#include "collect/source/mlx5/cqe.h"
#include "util/util.h"

#define SPAN (1 << 24)
#define MAX_ENTRIES (1 << 22)
/* How long after a QP's end libmlx5 is taken to have finished clearing its entries away. */
#define SETTLING_NS (50 * NS_PER_MS)

/* How far `to` is ahead of `from`. */
static int32_t distance(uint32_t from, uint32_t to)
{
	return (int32_t)((to - from + SPAN / 2) % SPAN) - SPAN / 2;
}

static void note_dbrec(struct cq *cq, const struct queue_poll *poll)
{
	uint32_t moved = cq->placed ? (poll->dbrec - cq->polled) % SPAN : 0;
	uint64_t gap_ns = rate_note(&cq->queue.rate, moved, poll->time_ns);

	if (moved && rate_may_have_wrapped(&cq->queue.rate, gap_ns, SPAN, QUEUE_SUDDEN_RATE))
		cq->troubles.lost++;
	if (!cq->placed)
		cq->position = poll->dbrec;
	cq->placed = true;
	cq->silent &= !moved;
	cq->polled = poll->dbrec;
}

/* The record then gives no sign of new CQEs, so every poll has to peek at the next one. */
static bool outruns_dbrec(const struct cq *cq)
{
	return cq->silent || distance(cq->polled, cq->position) > 0;
}

static bool plan(struct queue *queue, struct queue_poll *poll)
{
	struct cq *cq = (struct cq *)queue;
	uint32_t most = MIN(POLL_MAX_BYTES / queue->entry_size, queue->entries), unread;

	if (poll->thorough && cq->owed) {
		cq->troubles.lost++;
		cq->owed = 0;
	}
	note_dbrec(cq, poll);
	unread = cq->silent ? 0 : MAX(distance(cq->position, poll->dbrec), 0);
	poll->peek = !unread && !cq->behind;
	if (cq->compressed || poll->throttle == THROTTLE_DBRECS ||
	    (poll->peek && !poll->thorough && !outruns_dbrec(cq)))
		return false;
	poll->first = cq->position;
	if (unread > queue->entries) {
		if (poll->throttle == THROTTLE_SAMPLES)
			most = MIN(most, POLL_SAMPLE);
		poll->first = poll->dbrec - most;
		unread = most;
	}
	poll->count = poll->peek ? 1 : MIN(unread + cq->reach, most);
	return true;
}

/* A CQ cannot be destroyed while a QP uses it. */
static bool is_live(struct queue *queue)
{
	struct cq_member *member;

	LIST_FOREACH(member, &((struct cq *)queue)->members, link)
		if (generation_is_current(member->generation))
			return true;
	return false;
}

static int compare_qpn(const void *a, const void *b)
{
	return COMPARE(((const struct cq_member *)a)->qpn, ((const struct cq_member *)b)->qpn);
}

static void count(struct cq *cq, const struct cqe *cqe, struct cq_member **touched)
{
	struct cq_member like, *member = *touched;
	uint32_t bytes = cqe->bytes;

	like.qpn = cqe->qpn;
	if (!member || member->qpn != cqe->qpn)
		member = index_find(&cq->by_qpn, &like);
	/* Once a QP has ended, its number may be another's. */
	if (!member || !generation_is_current(member->generation)) {
		if (member)
			member->reasons |= REASON(cqes_missed);
		cq->stranger_ns = cq->entry_ns;
		return;
	}
	if (!member->touched) {
		member->touched = true;
		member->next_touched = *touched;
		*touched = member;
	}
	if (cqe->of_request)
		member->done = (struct cq_done){ DONE_UP_TO_INDEX, cqe->index, cq_gaps(cq) };
	if (cqe->kind == CQE_SENT) {
		member->sent_wqebbs +=
			member->has_sent ? (uint16_t)(cqe->index - member->sent_index) : 0;
		member->sent_index = cqe->index;
		member->has_sent = true;
		return;
	}
	if (cqe->kind == CQE_FAILED) {
		sample_add(&member->sample, CELL_ERROR, error_index(cqe->status, cqe->vendor_error),
			   0);
		return;
	}
	if (member->datagram && bytes >= GRH_BYTES)
		bytes -= GRH_BYTES;
	sample_add(&member->sample, OP_RECV, bucket_of(bytes), bytes);
	if (cqe->kind == CQE_WRITTEN)
		sample_add(&member->sample, CELL_WRITTEN, 0, 0);
}

static void settle(struct cq *cq, struct cq_member *touched, uint32_t passed, uint32_t read)
{
	uint32_t gaps = cq_gaps(cq);

	cq->troubles.lapped += read < passed;
	cq->troubles.moved += read && cq->entry_ns < cq->unsettled_ns;
	cq->owed += passed;
	if (!read)
		return;
	for (; touched; touched = touched->next_touched) {
		sample_settle(&touched->sample, (double)cq->owed / read, cq->entry_ns);
		touched->touched = false;
		/* A look that skips, skips the oldest. */
		if (touched->done.gaps == gaps)
			touched->done.gaps = cq_gaps(cq);
	}
	cq->owed = 0;
}

/* The card never laps a program that keeps the record up. `next` is the entry that is awaited. */
static bool is_silent(const struct cq *cq, uint32_t polled, const uint8_t *next)
{
	return distance(polled, cq->position) > (int32_t)cq->queue.entries ||
	       (!polled && cq->position < cq->queue.entries && next && cqe_is_of_lap(next, true));
}

static bool take(struct queue *queue, const struct queue_poll *poll)
{
	struct cq *cq = (struct cq *)queue;
	size_t half = queue->entry_size - CQE_SIZE;
	struct cq_member *touched = NULL;
	bool lapped = (poll->first - cq->position) % SPAN;
	const uint8_t *next = NULL;
	uint32_t at = 0, read = 0;

	if (poll->peek) {
		cq->behind = cqe_is_of_lap(poll->copy + half, poll->first & queue->entries);
		cq->silent |= is_silent(cq, poll->dbrec, poll->copy + half);
		return cq->behind;
	}
	for (; at < poll->count && !cq->compressed; at++) {
		size_t offset = (size_t)at * queue->entry_size + half;
		uint32_t index = poll->first + at;
		/* So far back, the card may have been round twice. */
		bool old =
			!cq->silent && distance(index, poll->dbrec_after) > (int32_t)queue->entries;
		struct cqe cqe;

		if (!old && cqe_decode(&cqe, poll->copy + offset, poll->again + offset,
				       index & queue->entries)) {
			read++;
			cq->entry_ns = poll->time_ns;
			cq->compressed = cqe.kind == CQE_COMPRESSED;
			if (cqe.kind < CQE_COMPRESSED)
				count(cq, &cqe, &touched);
		} else if (cq->silent || distance(index, poll->dbrec) <= 0) {
			next = poll->copy + offset;
			break;
		}
	}
	settle(cq, touched, (poll->first + at - cq->position) % SPAN, read);
	cq->position = (poll->first + at) % SPAN;
	cq->silent |= is_silent(cq, poll->dbrec_after, next);
	cq->behind = !next;
	cq->reach = next ? MAX(cq->reach / 2, 1) : MIN(cq->reach * 8, queue->entries);
	return cq->behind && !(lapped && poll->throttle == THROTTLE_SAMPLES);
}

static const struct queue_kind kind = { SPAN, plan, is_live, take };

bool cq_place_is_sound(const struct cq_place *place)
{
	return place->address && place->entries && powerof2(place->entries) &&
	       place->entries <= MAX_ENTRIES &&
	       (place->entry_size == CQE_SIZE || place->entry_size == 2 * CQE_SIZE);
}

void cq_init(struct cq *cq, const struct cq_place *place, uint64_t dbrec, uint32_t polled,
	     uint64_t began_ns)
{
	*cq = (struct cq){
		.queue = { &kind, dbrec, place->address, place->entries, place->entry_size,
			   .rate.read_ns = began_ns },
		.by_qpn.compare = compare_qpn,
		.placed = began_ns,
		.position = polled % SPAN,
		.polled = polled,
		.reach = 1,
		.began_ns = began_ns,
		.located_ns = clock_ns(),
	};
}

void cq_locate(struct cq *cq, const struct cq_place *place, uint64_t time_ns)
{
	if (time_ns <= cq->located_ns)
		return;
	cq->located_ns = time_ns;
	if (!cq_place_is_sound(place) ||
	    (place->address == cq->queue.address && place->entries == cq->queue.entries))
		return;
	cq->queue.address = place->address;
	cq->queue.entries = place->entries;
	cq->queue.entry_size = place->entry_size;
	cq->placed = false;
	cq->troubles.moved++;
}

void cq_join(struct cq *cq, struct cq_member *member, uint64_t began_ns)
{
	/* The QP that had this number has ended, though it has yet to leave. */
	if (index_find(&cq->by_qpn, member))
		index_remove(&cq->by_qpn, member);
	index_add(&cq->by_qpn, member);
	LIST_INSERT_HEAD(&cq->members, member, link);
	member->cq = cq;
	member->reported = cq->troubles;
	if (began_ns && (cq->stranger_ns >= began_ns || cq->began_ns > began_ns))
		member->reasons |= REASON(cqes_missed);
	member->wants_recall = !began_ns || member->reasons & REASON(cqes_missed);
	member->done =
		(struct cq_done){ member->wants_recall ? DONE_UNKNOWN : DONE_NONE, 0, cq_gaps(cq) };
}

uint32_t cq_gaps(const struct cq *cq)
{
	return cq->troubles.lapped + cq->troubles.lost;
}

/* Entries come newest first. */
static void recall(struct cq *cq, const struct cqe *cqe)
{
	struct cq_member like, *member;

	like.qpn = cqe->qpn;
	member = index_find(&cq->by_qpn, &like);
	if (!member || !member->wants_recall)
		return;
	if (cqe->of_request && member->done.extent == DONE_UNKNOWN)
		member->done = (struct cq_done){ DONE_UP_TO_INDEX, cqe->index, cq_gaps(cq) };
	if (cqe->kind == CQE_FAILED && cqe->status == STATUS_FLUSHED)
		member->past_flush = true;
	else if (cqe->kind == CQE_FAILED && !member->past_error)
		member->past_error = error_index(cqe->status, cqe->vendor_error);
}

void cq_recall(struct cq *cq, const uint8_t *copy, uint32_t count)
{
	const struct queue *queue = &cq->queue;
	struct cq_member *member;
	bool all = false; /* nothing that the card ever wrote is gone */

	for (uint32_t back = 1; back <= count && !all; back++) {
		const uint8_t *entry =
			copy + (size_t)(count - back + 1) * queue->entry_size - CQE_SIZE;
		struct cqe cqe;

		all = cqe_is_blank(entry) && back > cq->position;
		if (cqe_decode(&cqe, entry, entry, (cq->position - back) & queue->entries))
			recall(cq, &cqe);
	}
	LIST_FOREACH(member, &cq->members, link) {
		if (all && member->done.extent == DONE_UNKNOWN)
			member->done = (struct cq_done){ DONE_NONE, 0, cq_gaps(cq) };
		member->wants_recall = false;
	}
}

static void take_troubles(struct cq_member *member)
{

	const struct cq *cq = member->cq;

	if (cq->troubles.moved != member->reported.moved)
		member->reasons |= REASON(cqes_moved);
	if (cq->troubles.lapped != member->reported.lapped)
		member->reasons |= REASON(cq_lapped);
	if (cq->troubles.lost != member->reported.lost || cq->owed)
		member->reasons |= REASON(cqes_missed);
	if (cq->silent)
		member->reasons |= REASON(cq_doorbell_unused);
	if (cq->queue.error == -ESRCH)
		member->reasons |= REASON(cqes_missed);
	else if (cq->queue.error)
		member->reasons |= REASON(cq_unreadable);
	if (cq->compressed)
		member->reasons |= REASON(cqe_compression);
	member->reported = cq->troubles;
}

void cq_leave(struct cq_member *member, const uint32_t *written, uint64_t time_ns)
{
	struct cq *cq = member->cq;

	/* Its memory may have gone with the QP. */
	if (!is_live(&cq->queue))
		cq->queue.error = 0;
	take_troubles(member);
	if (!written || !cq->placed || distance(cq->position, *written) > 0)
		member->reasons |= REASON(cqes_missed);
	if (index_find(&cq->by_qpn, member) == member)
		index_remove(&cq->by_qpn, member);
	LIST_REMOVE(member, link);
	member->cq = NULL;
	/* libmlx5 removes the QP's waiting entries by copying the others' over them. */
	cq->troubles.moved += cq->entry_ns >= time_ns;
	cq->unsettled_ns = time_ns + SETTLING_NS;
}

reason_set cq_conclude(struct cq_member *member)
{
	if (member->cq)
		take_troubles(member);
	return member->reasons;
}

void cq_reported(struct cq_member *member)
{
	sample_clear(&member->sample);
	member->sent_wqebbs = 0;
	member->reasons = 0;
}
