// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/poller.h"

#include <stdlib.h>
#include <sys/param.h>

#include "collect/source/mlx5/bytes.h"
#include "util/util.h"

#define SHORTEST_PERIOD_NS 100000ULL
#define LONGEST_PERIOD_NS (60 * NS_PER_SECOND)
/* Looks are timed for a quarter of the way round, so that one may be late. */
#define MARGIN 4
/* A queue that wants more gets this many looks in one sweep, and the rest later. */
#define MAX_POLLS 8
/* Two copies, of which one leads by up to 16 entries of a ring that may have but one. */
#define PIECES_IN_A_POLL 24
#define MAX_PENDING 256

struct pending {
	struct queue *queue;
	struct queue_poll poll;
	const uint8_t *dbrec;
	size_t first_piece;
	size_t end_piece;
};

struct poller {
	struct gather dbrecs;
	struct gather entries;
	struct pending pending[MAX_PENDING];
	size_t count;
	bool unfinished; /* some queue wants another look */
	bool troubled;
	unsigned int seed;
};

struct poller *poller_create(void)
{
	struct poller *poller = must_alloc(sizeof(*poller));

	gather_init(&poller->dbrecs, (size_t)POLL_PASS_MAX_PAGES * PAGE_BYTES);
	gather_init(&poller->entries, 2 * POLL_MAX_BYTES + PAGE_BYTES);
	return poller;
}

void poller_destroy(struct poller *poller)
{
	gather_free(&poller->dbrecs);
	gather_free(&poller->entries);
	free(poller);
}

/* Returns whether what was just copied is the queue's. */
static bool vouch(struct poller *poller, struct queue *queue, int error)
{
	queue->ended = !queue->kind->is_live(queue);
	queue->error = queue->ended ? 0 : error;
	poller->troubled |= queue->error != 0;
	return !queue->ended && !error;
}

static void take_pending(struct poller *poller, pid_t thread)
{
	gather_run(&poller->entries, thread);
	for (struct pending *it = poller->pending; it < poller->pending + poller->count; it++) {
		if (!vouch(poller, it->queue,
			   gather_error(&poller->entries, it->first_piece, it->end_piece)))
			continue;
		it->poll.dbrec_after = it->dbrec ? bytes_32(it->dbrec) : 0;
		it->queue->eager = it->queue->kind->take(it->queue, &it->poll);
		poller->unfinished |= it->queue->eager;
		poller->troubled |= it->queue->troubled;
	}
	gather_reset(&poller->entries);
	poller->count = 0;
}

/* Lays the entries out in a line, wherever the ring ends. */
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
	size_t bytes = (2UL * poll->count + poll->lead) * queue->entry_size + sizeof(uint32_t);
	struct gather *gather = &poller->entries;
	struct pending *it;

	if (poller->count == MAX_PENDING || !gather_has_room(gather, PIECES_IN_A_POLL, bytes))
		take_pending(poller, thread);
	it = &poller->pending[poller->count++];
	*it = (struct pending){ .queue = queue, .poll = *poll, .first_piece = gather->count };
	it->poll.copy = add_entries(gather, queue, poll->first, poll->count);
	if (!poll->peek) {
		it->poll.again = add_entries(gather, queue, poll->first - poll->lead,
					     poll->count + poll->lead);
		it->dbrec = gather_add(gather, queue->dbrec, sizeof(uint32_t));
	}
	it->end_piece = gather->count;
}

static void poll_once(struct poller *poller, const struct poll_pass *pass, bool eager_only)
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
						   .thorough = pass->thorough };

			if (queue->ended || (eager_only && !queue->eager))
				continue;
			queue->eager = false;
			if (!vouch(poller, queue, err))
				continue;
			poll.dbrec = bytes_32(dbrecs[i] + (queue->dbrec - pass->pages[i]->start));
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
	/* Idle pages keep step, to share a wake-up. Busy ones must not, with the traffic. */
	if (due_ns == idle_ns) {
		page->due_ns = now_ns - now_ns % idle_ns + idle_ns;
	} else {
		due_ns = MAX(due_ns, SHORTEST_PERIOD_NS);
		page->due_ns = now_ns + due_ns - rand_r(&poller->seed) % (due_ns / 2);
	}
}

bool poller_run(struct poller *poller, const struct poll_pass *pass)
{
	uint64_t now_ns;

	poller->troubled = false;
	for (int i = 0; i < MAX_POLLS && (!i || poller->unfinished); i++) {
		poller->unfinished = false;
		poll_once(poller, pass, i);
	}
	now_ns = clock_ns();
	for (size_t i = 0; i < pass->count; i++)
		schedule(poller, pass->pages[i], now_ns, pass->idle_ns);
	return poller->troubled;
}
