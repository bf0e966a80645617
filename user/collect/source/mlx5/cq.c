// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The doorbell record says how many CQEs the program has polled. The NIC may be up to a lap beyond
 * that, and each CQE's owner bit has the parity of the lap that wrote it.
 */
#include "collect/source/mlx5/cq.h"

#include <errno.h>
#include <sys/param.h>

#include "collect/source/mlx5/cqe.h"
#include "util/util.h"

#define SPAN (1 << 24)
#define MAX_ENTRIES (1 << 22)
/* How long libmlx5 is assumed to take to remove a destroyed QP's CQEs from the CQ. */
#define CLEANUP_NS (50 * NS_PER_MS)

/* How far `to` is ahead of `from`. */
static int32_t distance(uint32_t from, uint32_t to)
{
	return (int32_t)((to - from + SPAN / 2) % SPAN) - SPAN / 2;
}

static void note_dbrec(struct cq *cq, const struct queue_poll *poll)
{
	uint32_t moved = cq->has_position ? (poll->dbrec - cq->polled) % SPAN : 0;
	uint64_t gap_ns = rate_note(&cq->queue.rate, moved, poll->time_ns);

	if (moved && rate_may_have_wrapped(&cq->queue.rate, gap_ns, SPAN, QUEUE_SUDDEN_RATE))
		cq->losses.missed++;
	if (!cq->has_position)
		cq->position = poll->dbrec;
	cq->has_position = true;
	cq->dbrec_unused &= !moved;
	cq->polled = poll->dbrec;
}

/* The doorbell record then gives no sign of new CQEs, so every poll has to peek at the next one. */
static bool outruns_dbrec(const struct cq *cq)
{
	return cq->dbrec_unused || distance(cq->polled, cq->position) > 0;
}

static bool plan(struct queue *queue, struct queue_poll *poll)
{
	struct cq *cq = (struct cq *)queue;
	uint32_t limit = MIN(POLL_MAX_BYTES / queue->entry_size, queue->entries), unread;

	if (poll->for_report && cq->skipped) {
		cq->losses.missed++;
		cq->skipped = 0;
	}
	note_dbrec(cq, poll);
	unread = cq->dbrec_unused ? 0 : MAX(distance(cq->position, poll->dbrec), 0);
	poll->peek = !unread && !cq->behind;
	if (cq->compressed || poll->throttle == THROTTLE_DBRECS ||
	    (poll->peek && !poll->for_report && !outruns_dbrec(cq)))
		return false;
	poll->first = cq->position;
	if (unread > queue->entries) {
		if (poll->throttle == THROTTLE_SAMPLES)
			limit = MIN(limit, POLL_SAMPLE);
		poll->first = poll->dbrec - limit;
		unread = limit;
	}
	poll->count = poll->peek ? 1 : MIN(unread + cq->read_ahead, limit);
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
		cq->unknown_qp_ns = cq->last_cqe_ns;
		return;
	}
	if (!member->touched) {
		member->touched = true;
		member->next_touched = *touched;
		*touched = member;
	}
	if (cqe->is_send)
		member->done =
			(struct cq_progress){ DONE_UP_TO_INDEX, cqe->wqe_counter, cq_gaps(cq) };
	if (cqe->kind == CQE_SENT) {
		member->sent_wqebbs +=
			member->has_sent ? (uint16_t)(cqe->wqe_counter - member->sent_index) : 0;
		member->sent_index = cqe->wqe_counter;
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

static void end_poll(struct cq *cq, struct cq_member *touched, uint32_t passed, uint32_t read)
{
	uint32_t gaps = cq_gaps(cq);

	cq->losses.lapped += read < passed;
	cq->losses.moved += read && cq->last_cqe_ns < cq->cleanup_until_ns;
	cq->skipped += passed;
	if (!read)
		return;
	for (; touched; touched = touched->next_touched) {
		sample_end_poll(&touched->sample, (double)cq->skipped / read, cq->last_cqe_ns);
		touched->touched = false;
		/* A poll skips only the oldest CQEs, so the newest send CQE is still known. */
		if (touched->done.gaps == gaps)
			touched->done.gaps = cq_gaps(cq);
	}
	cq->skipped = 0;
}

/* The NIC never laps a doorbell record that is being updated. `next` is the next expected CQE. */
static bool dbrec_is_unused(const struct cq *cq, uint32_t polled, const uint8_t *next)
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
		cq->dbrec_unused |= dbrec_is_unused(cq, poll->dbrec, poll->copy + half);
		return cq->behind;
	}
	for (; at < poll->count && !cq->compressed; at++) {
		size_t offset = (size_t)at * queue->entry_size + half;
		uint32_t index = poll->first + at;
		/*
		 * This far back, the NIC may have lapped twice, and the owner bit proves nothing.
		 */
		bool old = !cq->dbrec_unused &&
			   distance(index, poll->dbrec_after) > (int32_t)queue->entries;
		struct cqe cqe;

		if (!old && cqe_decode(&cqe, poll->copy + offset, poll->again + offset,
				       index & queue->entries)) {
			read++;
			cq->last_cqe_ns = poll->time_ns;
			cq->compressed = cqe.kind == CQE_COMPRESSED;
			if (cqe.kind < CQE_COMPRESSED)
				count(cq, &cqe, &touched);
		} else if (cq->dbrec_unused || distance(index, poll->dbrec) <= 0) {
			next = poll->copy + offset;
			break;
		}
	}
	end_poll(cq, touched, (poll->first + at - cq->position) % SPAN, read);
	cq->position = (poll->first + at) % SPAN;
	cq->dbrec_unused |= dbrec_is_unused(cq, poll->dbrec_after, next);
	cq->behind = !next;
	cq->read_ahead =
		next ? MAX(cq->read_ahead / 2, 1) : MIN(cq->read_ahead * 8, queue->entries);
	return cq->behind && !(lapped && poll->throttle == THROTTLE_SAMPLES);
}

static const struct queue_kind kind = { SPAN, plan, is_live, take };

bool cq_buffer_is_valid(const struct cq_buffer *place)
{
	return place->address && place->entries && powerof2(place->entries) &&
	       place->entries <= MAX_ENTRIES &&
	       (place->entry_size == CQE_SIZE || place->entry_size == 2 * CQE_SIZE);
}

void cq_init(struct cq *cq, const struct cq_buffer *place, uint64_t dbrec, uint32_t polled,
	     uint64_t began_ns)
{
	*cq = (struct cq){
		.queue = { &kind, dbrec, place->address, place->entries, place->entry_size,
			   .rate.read_ns = began_ns },
		.by_qpn.compare = compare_qpn,
		.has_position = began_ns,
		.position = polled % SPAN,
		.polled = polled,
		.read_ahead = 1,
		.began_ns = began_ns,
		.located_ns = clock_ns(),
	};
}

void cq_locate(struct cq *cq, const struct cq_buffer *place, uint64_t time_ns)
{
	if (time_ns <= cq->located_ns)
		return;
	cq->located_ns = time_ns;
	if (!cq_buffer_is_valid(place) ||
	    (place->address == cq->queue.address && place->entries == cq->queue.entries))
		return;
	cq->queue.address = place->address;
	cq->queue.entries = place->entries;
	cq->queue.entry_size = place->entry_size;
	cq->has_position = false;
	cq->losses.moved++;
}

void cq_join(struct cq *cq, struct cq_member *member, uint64_t began_ns)
{
	/* The QP that had this number has ended, though it has yet to leave. */
	if (index_find(&cq->by_qpn, member))
		index_remove(&cq->by_qpn, member);
	index_add(&cq->by_qpn, member);
	LIST_INSERT_HEAD(&cq->members, member, link);
	member->cq = cq;
	member->reported = cq->losses;
	if (began_ns && (cq->unknown_qp_ns >= began_ns || cq->began_ns > began_ns))
		member->reasons |= REASON(cqes_missed);
	member->needs_history = !began_ns || member->reasons & REASON(cqes_missed);
	member->done = (struct cq_progress){ member->needs_history ? DONE_UNKNOWN : DONE_NONE, 0,
					     cq_gaps(cq) };
}

uint32_t cq_gaps(const struct cq *cq)
{
	return cq->losses.lapped + cq->losses.missed;
}

/* Is given the CQEs newest first. */
static void recall(struct cq *cq, const struct cqe *cqe)
{
	struct cq_member like, *member;

	like.qpn = cqe->qpn;
	member = index_find(&cq->by_qpn, &like);
	if (!member || !member->needs_history)
		return;
	if (cqe->is_send && member->done.extent == DONE_UNKNOWN)
		member->done =
			(struct cq_progress){ DONE_UP_TO_INDEX, cqe->wqe_counter, cq_gaps(cq) };
	if (cqe->kind == CQE_FAILED && cqe->status == STATUS_FLUSHED)
		member->past_flush = true;
	else if (cqe->kind == CQE_FAILED && !member->past_error)
		member->past_error = error_index(cqe->status, cqe->vendor_error);
}

void cq_read_history(struct cq *cq, const uint8_t *copy, uint32_t count)
{
	const struct queue *queue = &cq->queue;
	struct cq_member *member;
	bool all = false; /* the copy holds every CQE that the NIC has ever written */

	for (uint32_t back = 1; back <= count && !all; back++) {
		const uint8_t *bytes =
			copy + (size_t)(count - back + 1) * queue->entry_size - CQE_SIZE;
		struct cqe cqe;

		all = cqe_is_blank(bytes) && back > cq->position;
		if (cqe_decode(&cqe, bytes, bytes, (cq->position - back) & queue->entries))
			recall(cq, &cqe);
	}
	LIST_FOREACH(member, &cq->members, link) {
		if (all && member->done.extent == DONE_UNKNOWN)
			member->done = (struct cq_progress){ DONE_NONE, 0, cq_gaps(cq) };
		member->needs_history = false;
	}
}

reason_set cq_end_interval(struct cq_member *member)
{
	const struct cq *cq = member->cq;

	if (!cq)
		return member->reasons;
	if (cq->losses.moved != member->reported.moved)
		member->reasons |= REASON(cqes_moved);
	if (cq->losses.lapped != member->reported.lapped)
		member->reasons |= REASON(cq_lapped);
	if (cq->losses.missed != member->reported.missed || cq->skipped ||
	    cq->queue.error == -ESRCH)
		member->reasons |= REASON(cqes_missed);
	if (cq->dbrec_unused)
		member->reasons |= REASON(cq_doorbell_unused);
	if (cq->queue.error && cq->queue.error != -ESRCH)
		member->reasons |= REASON(cq_unreadable);
	if (cq->compressed)
		member->reasons |= REASON(cqe_compression);
	member->reported = cq->losses;
	return member->reasons;
}

void cq_leave(struct cq_member *member, const uint32_t *written, uint64_t time_ns)
{
	struct cq *cq = member->cq;

	/* Its memory may have gone with the QP. */
	if (!is_live(&cq->queue))
		cq->queue.error = 0;
	cq_end_interval(member);
	if (!written || !cq->has_position || distance(cq->position, *written) > 0)
		member->reasons |= REASON(cqes_missed);
	if (index_find(&cq->by_qpn, member) == member)
		index_remove(&cq->by_qpn, member);
	LIST_REMOVE(member, link);
	member->cq = NULL;
	/* libmlx5 removes the QP's unpolled CQEs by copying other QPs' CQEs over them. */
	cq->losses.moved += cq->last_cqe_ns >= time_ns;
	cq->cleanup_until_ns = time_ns + CLEANUP_NS;
}

void cq_start_interval(struct cq_member *member)
{
	sample_clear(&member->sample);
	member->sent_wqebbs = 0;
	member->reasons = 0;
}
