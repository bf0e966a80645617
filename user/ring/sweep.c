// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "ring/sweep.h"

#include <stdlib.h>
#include <sys/param.h>

#include "ring/bytes.h"
#include "util/util.h"

#define SHORTEST_PERIOD_NS 100000ULL
#define LONGEST_PERIOD_NS (60 * NS_PER_SECOND)
/* Looks are timed for a quarter of the way round, so that one may be late. */
#define MARGIN 4
/* A queue that wants more gets this many looks in one sweep, and the rest later. */
#define MOST_LOOKS 8
/* Two copies, of which one leads by up to 16 entries of a ring that may have but one. */
#define PIECES_IN_A_LOOK 24
#define MOST_PENDING 256

struct pending {
	struct queue *queue;
	struct look look;
	const uint8_t *record;
	size_t first_piece;
	size_t end_piece;
};

struct sweeper {
	struct gather records;
	struct gather entries;
	struct pending pending[MOST_PENDING];
	size_t count;
	bool unfinished; /* some queue wants another look */
	bool troubled;
	unsigned int seed;
};

struct sweeper *sweeper_create(void)
{
	struct sweeper *sweeper = must_alloc(sizeof(*sweeper));

	gather_init(&sweeper->records, (size_t)SWEEP_MOST_PAGES * PAGE_BYTES);
	gather_init(&sweeper->entries, 2 * LOOK_MOST_BYTES + PAGE_BYTES);
	return sweeper;
}

void sweeper_destroy(struct sweeper *sweeper)
{
	gather_free(&sweeper->records);
	gather_free(&sweeper->entries);
	free(sweeper);
}

/* Returns whether what was just copied is the queue's. */
static bool vouch(struct sweeper *sweeper, struct queue *queue, int error)
{
	queue->ended = !queue->kind->is_live(queue);
	queue->error = queue->ended ? 0 : error;
	sweeper->troubled |= queue->error != 0;
	return !queue->ended && !error;
}

static void take_pending(struct sweeper *sweeper, pid_t thread)
{
	gather_run(&sweeper->entries, thread);
	for (struct pending *it = sweeper->pending; it < sweeper->pending + sweeper->count; it++) {
		if (!vouch(sweeper, it->queue,
			   gather_error(&sweeper->entries, it->first_piece, it->end_piece)))
			continue;
		it->look.record_after = it->record ? bytes_32(it->record) : 0;
		it->queue->eager = it->queue->kind->take(it->queue, &it->look);
		sweeper->unfinished |= it->queue->eager;
		sweeper->troubled |= it->queue->troubled;
	}
	gather_reset(&sweeper->entries);
	sweeper->count = 0;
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

static void add_pending(struct sweeper *sweeper, pid_t thread, struct queue *queue,
			const struct look *look)
{
	size_t bytes = (2UL * look->count + look->lead) * queue->entry_size + sizeof(uint32_t);
	struct gather *gather = &sweeper->entries;
	struct pending *it;

	if (sweeper->count == MOST_PENDING || !gather_has_room(gather, PIECES_IN_A_LOOK, bytes))
		take_pending(sweeper, thread);
	it = &sweeper->pending[sweeper->count++];
	*it = (struct pending){ .queue = queue, .look = *look, .first_piece = gather->count };
	it->look.copy = add_entries(gather, queue, look->first, look->count);
	if (!look->glance) {
		it->look.again = add_entries(gather, queue, look->first - look->lead,
					     look->count + look->lead);
		it->record = gather_add(gather, queue->record, sizeof(uint32_t));
	}
	it->end_piece = gather->count;
}

static void look_once(struct sweeper *sweeper, const struct sweep *sweep, bool eager_only)
{
	const uint8_t *records[SWEEP_MOST_PAGES];
	uint64_t now_ns;

	for (size_t i = 0; i < sweep->count; i++)
		records[i] = gather_add(&sweeper->records, sweep->pages[i]->start,
					sweep->pages[i]->end - sweep->pages[i]->start);
	gather_run(&sweeper->records, sweep->thread);
	now_ns = clock_ns();
	for (size_t i = 0; i < sweep->count; i++) {
		int err = gather_error(&sweeper->records, i, i + 1);
		struct queue *queue;

		LIST_FOREACH(queue, &sweep->pages[i]->queues, link) {
			struct look look = { .time_ns = now_ns,
					     .thrift = sweep->thrift,
					     .thorough = sweep->thorough };

			if (queue->ended || (eager_only && !queue->eager))
				continue;
			queue->eager = false;
			if (!vouch(sweeper, queue, err))
				continue;
			look.record =
				bytes_32(records[i] + (queue->record - sweep->pages[i]->start));
			if (queue->kind->plan(queue, &look))
				add_pending(sweeper, sweep->thread, queue, &look);
		}
	}
	take_pending(sweeper, sweep->thread);
	gather_reset(&sweeper->records);
}

static void schedule(struct sweeper *sweeper, struct page *page, uint64_t now_ns, uint64_t idle_ns)
{
	uint64_t due_ns = idle_ns, urgent_ns = LONGEST_PERIOD_NS;
	const struct queue *queue;

	LIST_FOREACH(queue, &page->queues, link) {
		if (queue->pace.rate == 0 || queue->ended || queue->error)
			continue;
		due_ns = pace_time_for(&queue->pace, (double)queue->entries / MARGIN, due_ns);
		urgent_ns = pace_time_for(&queue->pace, queue->kind->span / MARGIN, urgent_ns);
	}
	page->urgent_ns = now_ns + MAX(urgent_ns, SHORTEST_PERIOD_NS);
	/* Idle pages keep step, to share a wake-up. Busy ones must not, with the traffic. */
	if (due_ns == idle_ns) {
		page->due_ns = now_ns - now_ns % idle_ns + idle_ns;
	} else {
		due_ns = MAX(due_ns, SHORTEST_PERIOD_NS);
		page->due_ns = now_ns + due_ns - rand_r(&sweeper->seed) % (due_ns / 2);
	}
}

bool sweeper_run(struct sweeper *sweeper, const struct sweep *sweep)
{
	uint64_t now_ns;

	sweeper->troubled = false;
	for (int i = 0; i < MOST_LOOKS && (!i || sweeper->unfinished); i++) {
		sweeper->unfinished = false;
		look_once(sweeper, sweep, i);
	}
	now_ns = clock_ns();
	for (size_t i = 0; i < sweep->count; i++)
		schedule(sweeper, sweep->pages[i], now_ns, sweep->idle_ns);
	return sweeper->troubled;
}
