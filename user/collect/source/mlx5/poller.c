// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/poller.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/util.h"

#define SHORTEST_PERIOD_NS 100000ULL
#define LONGEST_PERIOD_NS (60 * NS_PER_SECOND)
/* A queue is polled four times a lap, so that one poll may be late. */
#define MARGIN 4
/* A queue that has more to read is polled up to this often in one pass. */
#define MAX_POLLS 8
/* The most pieces for a poll. Its second copy starts 16 entries early, in a queue of 1 or more. */
#define PIECES_IN_A_POLL 24

_Static_assert(2 * POLL_MAX_BYTES + PAGE_BYTES <= GATHER_BYTES, "the largest poll must fit");

/* Records the result of a copy. Returns whether it succeeded, and the memory was the queue's. */
static bool check_copy(struct poller *poller, struct queue *queue, int error)
{
	queue->ended = !queue->kind->is_live(queue);
	queue->error = queue->ended ? 0 : error;
	poller->needs_review |= queue->error != 0;
	return !queue->ended && !error;
}

static void take_pending(struct poller *poller, pid_t thread)
{
	gather_run(&poller->entries, thread);
	for (struct pending *it = poller->pending; it < poller->pending + poller->count; it++) {
		if (!check_copy(poller, it->queue,
				gather_error(&poller->entries, it->first_piece, it->end_piece)))
			continue;
		it->poll.dbrec_after = it->dbrec ? dbrec_value(it->dbrec) : 0;
		it->queue->poll_again = it->queue->kind->take(it->queue, &it->poll);
		poller->unfinished |= it->queue->poll_again;
		poller->needs_review |= it->queue->needs_review;
	}
	gather_reset(&poller->entries);
	poller->count = 0;
}

/* Makes the copy contiguous, even where it wraps round the end of the queue. */
static const uint8_t *add_entries(struct gather *gather, const struct queue *queue, uint32_t first,
				  uint32_t count)
{
	const uint8_t *start = gather->memory + gather->used;

	while (count) {
		uint32_t slot = first & (queue->entries - 1);
		uint32_t length = MIN(count, queue->entries - slot);

		gather_add(gather, queue->address + (uint64_t)slot * queue->entry_size,
			   (size_t)length * queue->entry_size);
		first += length;
		count -= length;
	}
	return start;
}

static void add_pending(struct poller *poller, pid_t thread, struct queue *queue,
			const struct queue_poll *poll)
{
	size_t bytes = (2UL * poll->count + poll->lookback) * queue->entry_size + sizeof(uint32_t);
	struct gather *gather = &poller->entries;
	struct pending *it;

	if (poller->count == MAX_PENDING || !gather_has_room(gather, PIECES_IN_A_POLL, bytes))
		take_pending(poller, thread);
	it = &poller->pending[poller->count++];
	*it = (struct pending){ .queue = queue, .poll = *poll, .first_piece = gather->count };
	it->poll.copy = add_entries(gather, queue, poll->first, poll->count);
	if (!poll->peek) {
		it->poll.again = add_entries(gather, queue, poll->first - poll->lookback,
					     poll->count + poll->lookback);
		it->dbrec = gather_add(gather, queue->dbrec, sizeof(uint32_t));
	}
	it->end_piece = gather->count;
}

static void poll_once(struct poller *poller, const struct poll_pass *pass, bool repeat)
{
	const uint8_t *dbrecs[POLL_PASS_MAX_PAGES];
	uint64_t now_ns;

	for (size_t i = 0; i < pass->count; i++)
		dbrecs[i] = gather_add(&poller->dbrecs, pass->pages[i]->start,
				       pass->pages[i]->end - pass->pages[i]->start);
	gather_run(&poller->dbrecs, pass->thread);
	now_ns = clock_ns();
	for (size_t i = 0; i < pass->count; i++) {
		int err = gather_error(&poller->dbrecs, i, i + 1);
		struct queue *queue;

		LIST_FOREACH(queue, &pass->pages[i]->queues, link) {
			struct queue_poll poll = { .time_ns = now_ns,
						   .throttle = pass->throttle,
						   .for_report = pass->for_report };

			if (queue->ended || (repeat && !queue->poll_again))
				continue;
			queue->poll_again = false;
			if (!check_copy(poller, queue, err))
				continue;
			poll.dbrec =
				dbrec_value(dbrecs[i] + (queue->dbrec - pass->pages[i]->start));
			if (queue->kind->plan(queue, &poll))
				add_pending(poller, pass->thread, queue, &poll);
		}
	}
	take_pending(poller, pass->thread);
	gather_reset(&poller->dbrecs);
}

static void schedule(struct poller *poller, struct page *page, uint64_t now_ns, uint64_t idle_ns)
{
	uint64_t due_ns = idle_ns, urgent_ns = LONGEST_PERIOD_NS;
	const struct queue *queue;

	LIST_FOREACH(queue, &page->queues, link) {
		if (queue->rate.per_second == 0 || queue->ended || queue->error)
			continue;
		due_ns = rate_time_for(&queue->rate, (double)queue->entries / MARGIN, due_ns);
		urgent_ns = rate_time_for(&queue->rate, queue->kind->span / MARGIN, urgent_ns);
	}
	page->urgent_ns = now_ns + MAX(urgent_ns, SHORTEST_PERIOD_NS);
	/*
	 * Idle pages share a wake-up. Busy ones get jitter, to stay out of step with the traffic.
	 */
	if (due_ns == idle_ns) {
		page->due_ns = now_ns - now_ns % idle_ns + idle_ns;
	} else {
		due_ns = MAX(due_ns, SHORTEST_PERIOD_NS);
		page->due_ns = now_ns + due_ns - rand_r(&poller->seed) % (due_ns / 2);
	}
}

void poller_run(struct poller *poller, const struct poll_pass *pass)
{
	uint64_t now_ns;

	for (int i = 0; i < MAX_POLLS && (!i || poller->unfinished); i++) {
		poller->unfinished = false;
		poll_once(poller, pass, i);
	}
	now_ns = clock_ns();
	for (size_t i = 0; i < pass->count; i++)
		schedule(poller, pass->pages[i], now_ns, pass->idle_ns);
}
