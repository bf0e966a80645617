// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/why/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static int compare_histories(const void *a, const void *b)
{
	return COMPARE(((const struct history *)a)->last.qp.serial,
		       ((const struct history *)b)->last.qp.serial);
}

static void history_free(void *history)
{
	free(((struct history *)history)->steps);
	free(history);
}

static struct watched_file *file_of(struct watch *watch, const struct frame *frame)
{
	while (watch->file_count <= frame->file) {
		watch->files =
			must_grow(watch->files, watch->file_count, sizeof(struct watched_file *));
		watch->files[watch->file_count++] = must_alloc(sizeof(struct watched_file));
	}
	return watch->files[frame->file];
}

static void add_step(struct history *history, const struct connection *now, double start,
		     double kept_seconds)
{
	double end = history->file->seconds;
	size_t old = 0;

	while (old + 1 < history->step_count && history->steps[old + 1].end <= end - kept_seconds)
		old++;
	if (old) {
		history->step_count -= old;
		memmove(history->steps, history->steps + old,
			history->step_count * sizeof(struct step));
	}
	history->steps = must_resize(history->steps, history->step_count + 1, sizeof(struct step));
	history->steps[history->step_count++] = (struct step){
		start,
		end,
		{ now->credits.seconds, now->in_flight.seconds, now->waiting_seconds,
		  now->credits.longest_seconds, (double)now->wrs, (double)now->bytes,
		  (double)now->samples },
		(int32_t)now->credits.count,
		(int32_t)now->delivered,
	};
}

static void carry(struct history *history, double until)
{
	if (history->recorded_at < until) {
		connection_carry(&history->last, until - history->recorded_at);
		history->running_at = history->last.is_stopped ? history->running_at : until;
	}
	history->recorded_at = history->until = until;
}

/*
 * The poll of a QP that is being destroyed fails, and its end is reported in the next interval. It
 * is then judged by the poll before.
 */
static void bridge_last_poll(struct history *history, const struct connection *now, double start)
{
	struct connection *last = &history->last;
	const struct queues *seen = &history->last_seen;

	if (now->has_ended && history->unseen_at && history->unseen_at == start) {
		last->credits = seen->credits;
		last->in_flight = seen->in_flight;
		last->unpolled = seen->unpolled;
		last->receives = seen->receives;
		last->delivered = seen->delivered;
	} else if (connection_is_seen(last) && !connection_is_seen(now)) {
		history->last_seen =
			(struct queues){ last->credits, last->in_flight, last->unpolled,
					 last->receives, last->delivered };
		history->unseen_at = history->file->seconds;
	}
}

static void add_connection(struct watch *watch, struct watched_file *file,
			   const struct connection *now, double start)
{
	struct history like = { .last = *now,
				.attributes = now->attributes,
				.file = file,
				.running_at = start,
				.known_rq_psn = UNKNOWN };
	struct history *history = index_keep(&file->histories, &like, sizeof(like));
	bool is_new = !history->step_count;

	if (qp_attributes_are_known(&now->attributes))
		history->attributes = now->attributes;
	if (!is_new && connection_is_unchanged(now, &history->last))
		return;
	if (!is_new)
		carry(history, start);
	bridge_last_poll(history, now, start);
	history->has_ended = now->has_ended;
	if (now->has_ended && !is_new)
		return;
	if (now->has_moved)
		history->moved_at = file->seconds;
	if (now->bytes || (now->delivered != history->last.delivered && now->has_moved))
		history->data_at = file->seconds;
	if (!now->is_stopped)
		history->running_at = file->seconds;
	if (now->rq_psn != UNKNOWN)
		history->known_rq_psn = now->rq_psn;
	history->last = *now;
	history->last.owner.host = file->host;
	history->recorded_at = history->until = file->seconds;
	snapshot_keep_tags(&watch->texts, &history->last.owner.tags);
	add_step(history, now, start, watch->seconds);
}

static void add_rows(struct watched_file *file, const struct snapshot *snapshot)
{
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		file->has_unlisted_queues |= row->kind == ROW_UNLISTED;
		if (row->owner.pid != UNKNOWN && (row_tx_bytes(row) || row_rx_bytes(row)))
			file->moved_at = file->seconds;
	}
}

struct listing {
	struct history **histories;
	size_t count;
};

static void list_history(void *history, void *context)
{
	struct listing *listing = context;

	listing->histories =
		must_grow(listing->histories, listing->count, sizeof(struct history *));
	listing->histories[listing->count++] = history;
}

/* A long recording can have had millions of QPs. Those that ended last are kept however old. */
static void forget_ended(struct watched_file *file, double kept_seconds)
{
	struct listing listing = {};

	index_each(&file->histories, list_history, &listing);
	for (size_t i = 0; i < listing.count; i++) {
		struct history *history = listing.histories[i];

		if (history->has_ended && history->until < file->ended_at - 2 * kept_seconds) {
			index_remove(&file->histories, history);
			history_free(history);
		}
	}
	file->kept_count = file->histories.count;
	free(listing.histories);
}

void watch_add(struct watch *watch, const struct frame *frame)
{
	const struct snapshot *snapshot = &frame->snapshot;
	struct watched_file *file;
	double start;

	if (frame->kind != FRAME_INTERVAL)
		return;
	file = file_of(watch, frame);
	file->histories.compare = compare_histories;
	start = file->seconds;
	file->host = frame->host;
	file->scope = snapshot->connection_scope;
	file->is_damaged |= frame->follows_damage;
	file->end_ns = frame->end_ns;
	file->seconds += snapshot->seconds;
	add_rows(file, snapshot);
	snapshot_clear(&file->ports);
	for (size_t i = 0; i < snapshot->port_count; i++)
		snapshot_add_port(&file->ports, &snapshot->ports[i]);
	for (size_t i = 0; i < snapshot->connection_count; i++) {
		add_connection(watch, file, &snapshot->connections[i], start);
		if (snapshot->connections[i].has_ended)
			file->ended_at = file->seconds;
	}
	if (file->histories.count > 2 * file->kept_count)
		forget_ended(file, watch->seconds);
}

struct history **watch_finish(struct watch *watch, size_t *count)
{
	struct listing listing = {};

	for (size_t i = 0; i < watch->file_count; i++) {
		forget_ended(watch->files[i], watch->seconds);
		index_each(&watch->files[i]->histories, list_history, &listing);
	}
	for (size_t i = 0; i < listing.count; i++) {
		struct history *history = listing.histories[i];

		if (!history->has_ended)
			carry(history, history->file->seconds);
		history->seconds = MIN(history->until, watch->seconds);
	}
	*count = listing.count;
	return listing.histories;
}

void watch_clear(struct watch *watch)
{
	for (size_t i = 0; i < watch->file_count; i++) {
		snapshot_clear(&watch->files[i]->ports);
		index_destroy(&watch->files[i]->histories, history_free);
		free(watch->files[i]);
	}
	free(watch->files);
	snapshot_clear(&watch->texts);
}

struct activity history_activity(const struct history *history, double from, double to)
{
	struct activity sum = {};
	double recorded = 0;

	from = history->until - (1 - from) * history->seconds;
	to = history->until - (1 - to) * history->seconds;
	for (const struct step *step = history->steps; step < history->steps + history->step_count;
	     step++) {
		double overlap = MIN(step->end, to) - MAX(step->start, from), part;

		if (overlap <= 0)
			continue;
		part = overlap / (step->end - step->start);
		sum.credit_seconds += part * step->activity.credit_seconds;
		sum.flight_seconds += part * step->activity.flight_seconds;
		sum.waiting_seconds += part * step->activity.waiting_seconds;
		sum.samples += part * step->activity.samples;
		recorded += overlap;
		sum.wrs += part * step->activity.wrs;
		sum.bytes += part * step->activity.bytes;
		sum.longest_credit_seconds =
			MAX(sum.longest_credit_seconds,
			    MIN(step->activity.longest_credit_seconds, step->end - from));
	}
	/* It was sampled as often in the intervals that had nothing to record. */
	if (recorded > 0)
		sum.samples *= (to - from) / recorded;
	return sum;
}

const struct step *history_step_at(const struct history *history, double time)
{
	size_t low = 0, high = history->step_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (history->steps[middle].end <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &history->steps[low - 1] : NULL;
}
