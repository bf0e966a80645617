// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "ring/reader.h"

#include <stdlib.h>
#include <sys/param.h>

#include "ring/sweep.h"
#include "util/allowance.h"
#include "util/index.h"
#include "util/thread.h"
#include "util/util.h"

/* The reader's share of one CPU. Beyond it, only records that could wrap are looked at. */
#define CPU_SHARE 0.05
/* Saved up, so that a burst is read whole. */
#define MOST_SAVED_NS (200.0 * NS_PER_MS)
/* With less than this in hand, the reader economises. */
#define THRIFT_NS (MOST_SAVED_NS * 3 / 4)
/* Queues that hardly move are looked at this often, or half as often to economise. */
#define IDLE_NS (10 * NS_PER_MS)

struct space {
	LIST_ENTRY(space) link;
	LIST_HEAD(, page) pages;
	struct index by_address;
	pid_t thread;
};

struct reader {
	struct thread thread;
	LIST_HEAD(, space) spaces;
	struct sweeper *sweeper;
	struct allowance time;
	uint64_t cpu_ns;
	bool troubled;
	bool asleep; /* with nothing due */
};

struct deadlines {
	uint64_t due_ns;
	uint64_t urgent_ns;
};

static struct sweep sweep_of(const struct reader *reader, const struct space *space)
{
	bool thrifty = reader->time.balance < THRIFT_NS;

	return (struct sweep){ .thread = space->thread,
			       .thrift = thrifty ? THRIFT_SAMPLES : THRIFT_NONE,
			       .idle_ns = thrifty ? 2 * IDLE_NS : IDLE_NS };
}

static void sweep_now(struct reader *reader, struct sweep *sweep)
{
	if (sweep->count)
		reader->troubled |= sweeper_run(reader->sweeper, sweep);
	sweep->count = 0;
}

static void visit(struct reader *reader, struct space *space, uint64_t now_ns,
		  struct deadlines *next)
{
	struct sweep sweep = sweep_of(reader, space);
	struct page *page;

	if (reader->time.balance < 0)
		sweep.thrift = THRIFT_RECORDS;
	LIST_FOREACH(page, &space->pages, link) {
		if (page->urgent_ns <= now_ns ||
		    (page->due_ns <= now_ns && reader->time.balance >= 0))
			sweep.pages[sweep.count++] = page;
		if (sweep.count == SWEEP_MOST_PAGES)
			sweep_now(reader, &sweep);
	}
	sweep_now(reader, &sweep);
	LIST_FOREACH(page, &space->pages, link) {
		next->due_ns = MIN(next->due_ns, page->due_ns);
		next->urgent_ns = MIN(next->urgent_ns, page->urgent_ns);
	}
}

static uint64_t work(void *context)
{
	struct deadlines next = { UINT64_MAX, UINT64_MAX };
	uint64_t now_ns = clock_ns(), cpu_ns;
	struct reader *reader = context;
	double earlier = reader->time.balance, before = allowance_spend(&reader->time, 0, now_ns);
	struct space *space;

	LIST_FOREACH(space, &reader->spaces, link)
		visit(reader, space, now_ns, &next);
	cpu_ns = thread_cpu_ns();
	allowance_spend(&reader->time, (double)(cpu_ns - reader->cpu_ns), clock_ns());
	reader->cpu_ns = cpu_ns;
	/* Whatever urgent looks cost, half the income pays the debt, or others would starve. */
	if (before < 0)
		reader->time.balance = MAX(reader->time.balance, (earlier + before) / 2);
	reader->asleep = next.due_ns == UINT64_MAX;
	return MIN(MAX(next.due_ns, allowance_reaches(&reader->time, 1)), next.urgent_ns);
}

int reader_start(struct reader **started)
{
	struct reader *reader = must_alloc(sizeof(*reader));
	int err;

	reader->sweeper = sweeper_create();
	reader->time = allowance_new(CPU_SHARE * NS_PER_SECOND, MOST_SAVED_NS, clock_ns());
	err = thread_start(&reader->thread, "ring-reader", work, reader);
	if (err) {
		sweeper_destroy(reader->sweeper);
		free(reader);
		return err;
	}
	*started = reader;
	return 0;
}

void reader_stop(struct reader *reader)
{
	thread_stop(&reader->thread);
	sweeper_destroy(reader->sweeper);
	free(reader);
}

void reader_lock(struct reader *reader)
{
	thread_lock(&reader->thread);
}

void reader_unlock(struct reader *reader)
{
	thread_unlock(&reader->thread);
}

bool reader_take_trouble(struct reader *reader)
{
	bool troubled;

	reader_lock(reader);
	troubled = reader->troubled;
	reader->troubled = false;
	reader_unlock(reader);
	return troubled;
}

static int compare_pages(const void *a, const void *b)
{
	return COMPARE(((const struct page *)a)->start / PAGE_BYTES,
		       ((const struct page *)b)->start / PAGE_BYTES);
}

struct space *reader_open_space(struct reader *reader)
{
	struct space *space = must_alloc(sizeof(*space));

	space->by_address.compare = compare_pages;
	LIST_INSERT_HEAD(&reader->spaces, space, link);
	return space;
}

void reader_set_thread(struct space *space, pid_t thread)
{
	space->thread = thread;
}

void reader_close_space(struct space *space)
{
	LIST_REMOVE(space, link);
	free(space);
}

static struct page *find_page(const struct space *space, uint64_t address)
{
	struct page like = { .start = address };

	return index_find(&space->by_address, &like);
}

/* On a page of its own, so that its neighbours are spared. */
static void look_alone(struct reader *reader, const struct space *space, struct queue *queue)
{
	struct page page = { .start = queue->record, .end = queue->record + sizeof(uint32_t) };
	struct sweep sweep = sweep_of(reader, space);

	sweep.pages[sweep.count++] = &page;
	LIST_INSERT_HEAD(&page.queues, queue, link);
	sweep_now(reader, &sweep);
	LIST_REMOVE(queue, link);
}

void reader_add(struct reader *reader, struct space *space, struct queue *queue, bool look)
{
	struct page *page = find_page(space, queue->record);

	if (look)
		look_alone(reader, space, queue);
	if (!page) {
		page = must_alloc(sizeof(*page));
		*page = (struct page){ .start = queue->record, .urgent_ns = UINT64_MAX };
		index_add(&space->by_address, page);
		LIST_INSERT_HEAD(&space->pages, page, link);
	}
	page->start = MIN(page->start, queue->record);
	page->end = MAX(page->end, queue->record + sizeof(uint32_t));
	LIST_INSERT_HEAD(&page->queues, queue, link);
	if (reader->asleep)
		thread_wake(&reader->thread);
}

void reader_remove(struct space *space, struct queue *queue)
{
	struct page *page = find_page(space, queue->record);

	LIST_REMOVE(queue, link);
	if (!LIST_EMPTY(&page->queues))
		return;
	index_remove(&space->by_address, page);
	LIST_REMOVE(page, link);
	free(page);
}

struct queue *reader_find(const struct space *space, const struct queue *like)
{
	struct page *page = find_page(space, like->record);
	struct queue *queue = page ? LIST_FIRST(&page->queues) : NULL;

	for (; queue; queue = LIST_NEXT(queue, link))
		if (queue->record == like->record && queue->kind == like->kind && !queue->ended &&
		    queue->kind->is_live(queue))
			break;
	return queue;
}

/* Only the caller's thread changes the lists, so the lock can be let go between sweeps. */
void reader_catch_up(struct reader *reader)
{
	struct space *space;
	struct page *page;

	LIST_FOREACH(space, &reader->spaces, link) {
		for (page = LIST_FIRST(&space->pages); page;) {
			struct sweep sweep;

			reader_lock(reader);
			sweep = sweep_of(reader, space);
			sweep.thorough = true;
			for (; page && sweep.count < SWEEP_MOST_PAGES; page = LIST_NEXT(page, link))
				sweep.pages[sweep.count++] = page;
			sweep_now(reader, &sweep);
			reader_unlock(reader);
		}
	}
}
