// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/reader.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/util.h"

/* The reader's share of one CPU. Beyond it, only doorbell records that could wrap are polled. */
#define CPU_SHARE 0.05
/* Unused CPU time is saved up to this, so that a burst of traffic is read in full. */
#define MAX_SAVED_NS (200.0 * NS_PER_MS)
/* With less than this saved, the reader is throttled. */
#define THROTTLE_NS (MAX_SAVED_NS * 3 / 4)
/* Queues that hardly move are polled this often, or half as often when throttled. */
#define IDLE_NS (10 * NS_PER_MS)

static struct poll_pass pass_of(const struct reader *reader, const struct address_space *space)
{
	bool throttled = reader->time.balance < THROTTLE_NS;

	return (struct poll_pass){ .thread = space->thread,
				   .throttle = throttled ? THROTTLE_SAMPLES : THROTTLE_NONE,
				   .idle_ns = throttled ? 2 * IDLE_NS : IDLE_NS };
}

static void run_pass(struct reader *reader, struct poll_pass *pass)
{
	if (pass->count)
		poller_run(&reader->poller, pass);
	pass->count = 0;
}

static void poll_due_pages(struct reader *reader, struct address_space *space, uint64_t now_ns)
{
	struct poll_pass pass = pass_of(reader, space);
	struct page *page;

	if (reader->time.balance < 0)
		pass.throttle = THROTTLE_DBRECS;
	LIST_FOREACH(page, &space->pages, link) {
		if (page->urgent_ns <= now_ns ||
		    (page->due_ns <= now_ns && reader->time.balance >= 0))
			pass.pages[pass.count++] = page;
		if (pass.count == POLL_PASS_MAX_PAGES)
			run_pass(reader, &pass);
	}
	run_pass(reader, &pass);
}

static uint64_t work(void *context)
{
	uint64_t now_ns = clock_ns(), due_ns = UINT64_MAX, urgent_ns = UINT64_MAX, cpu_ns;
	struct reader *reader = context;
	double earlier = reader->time.balance,
	       before = token_bucket_spend(&reader->time, 0, now_ns);
	struct address_space *space;
	struct page *page;

	LIST_FOREACH(space, &reader->spaces, link) {
		poll_due_pages(reader, space, now_ns);
		LIST_FOREACH(page, &space->pages, link) {
			due_ns = MIN(due_ns, page->due_ns);
			urgent_ns = MIN(urgent_ns, page->urgent_ns);
		}
	}
	cpu_ns = thread_cpu_ns();
	token_bucket_spend(&reader->time, (double)(cpu_ns - reader->cpu_ns), clock_ns());
	reader->cpu_ns = cpu_ns;
	/* Half of the refill always repays the debt, or urgent polls would starve the others. */
	if (before < 0)
		reader->time.balance = MAX(reader->time.balance, (earlier + before) / 2);
	reader->asleep = due_ns == UINT64_MAX;
	return MIN(MAX(due_ns, token_bucket_reaches(&reader->time, 1)), urgent_ns);
}

int reader_start(struct reader *reader)
{
	reader->time = token_bucket_new(CPU_SHARE * NS_PER_SECOND, MAX_SAVED_NS, clock_ns());
	return thread_start(&reader->thread, "ring-reader", work, reader);
}

bool reader_needs_review(struct reader *reader)
{
	bool needs_review;

	thread_lock(&reader->thread);
	needs_review = reader->poller.needs_review;
	reader->poller.needs_review = false;
	thread_unlock(&reader->thread);
	return needs_review;
}

static int compare_pages(const void *a, const void *b)
{
	return COMPARE(((const struct page *)a)->start / PAGE_BYTES,
		       ((const struct page *)b)->start / PAGE_BYTES);
}

void reader_open_space(struct reader *reader, struct address_space *space, pid_t thread)
{
	if (!space->by_address.compare)
		LIST_INSERT_HEAD(&reader->spaces, space, link);
	space->by_address.compare = compare_pages;
	space->thread = thread;
}

static struct page *find_page(const struct address_space *space, uint64_t address)
{
	struct page like = { .start = address };

	return index_find(&space->by_address, &like);
}

/* Uses a temporary page, so that the other queues of the real one are not polled. */
static void poll_alone(struct reader *reader, const struct address_space *space,
		       struct queue *queue)
{
	struct page page = { .start = queue->dbrec, .end = queue->dbrec + sizeof(uint32_t) };
	struct poll_pass pass = pass_of(reader, space);

	pass.pages[pass.count++] = &page;
	LIST_INSERT_HEAD(&page.queues, queue, link);
	run_pass(reader, &pass);
	LIST_REMOVE(queue, link);
}

void reader_add(struct reader *reader, struct address_space *space, struct queue *queue, bool poll)
{
	struct page *page = find_page(space, queue->dbrec);

	if (poll)
		poll_alone(reader, space, queue);
	if (!page) {
		page = must_alloc(sizeof(*page));
		*page = (struct page){ .start = queue->dbrec, .urgent_ns = UINT64_MAX };
		index_add(&space->by_address, page);
		LIST_INSERT_HEAD(&space->pages, page, link);
	}
	page->start = MIN(page->start, queue->dbrec);
	page->end = MAX(page->end, queue->dbrec + sizeof(uint32_t));
	LIST_INSERT_HEAD(&page->queues, queue, link);
	if (reader->asleep)
		thread_wake(&reader->thread);
}

void reader_remove(struct address_space *space, struct queue *queue)
{
	struct page *page = find_page(space, queue->dbrec);

	LIST_REMOVE(queue, link);
	if (!LIST_EMPTY(&page->queues))
		return;
	index_remove(&space->by_address, page);
	LIST_REMOVE(page, link);
	free(page);
}

struct queue *reader_find(const struct address_space *space, const struct queue *like)
{
	struct page *page = find_page(space, like->dbrec);
	struct queue *queue = page ? LIST_FIRST(&page->queues) : NULL;

	for (; queue; queue = LIST_NEXT(queue, link))
		if (queue->dbrec == like->dbrec && queue->kind == like->kind && !queue->ended &&
		    queue->kind->is_live(queue))
			break;
	return queue;
}

/* Only the caller's thread changes the lists, so the lock can be released between passes. */
void reader_poll_all(struct reader *reader)
{
	struct address_space *space;
	struct page *page;

	LIST_FOREACH(space, &reader->spaces, link) {
		for (page = LIST_FIRST(&space->pages); page;) {
			struct poll_pass pass;

			thread_lock(&reader->thread);
			pass = pass_of(reader, space);
			pass.for_report = true;
			for (; page && pass.count < POLL_PASS_MAX_PAGES;
			     page = LIST_NEXT(page, link))
				pass.pages[pass.count++] = page;
			run_pass(reader, &pass);
			thread_unlock(&reader->thread);
		}
	}
}
