// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/links.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

#include "collect/source/uprobe/mappers.h"
#include "util/token_bucket.h"
#include "util/util.h"

#define MIN_CYCLE_NS (10 * NS_PER_SECOND)
/* The budget that can be saved up, and how long a debt can put the next cycle off. */
#define SAVED_NS (2.0 * NS_PER_SECOND)
#define MAX_DEBT_SECONDS 300

#define RETRY_NS (25 * NS_PER_MS)
#define HELD_BACK_NS (250 * NS_PER_MS)
/* A turn that lasts longer is taken to be stuck on its file, and the others go past it. */
#define MAX_TURN_NS (1500 * NS_PER_MS)
#define POLL_NS NS_PER_MS

/* Closing a link waits for an RCU grace period. At the end, those who wait together share one. */
#define MAX_CLOSERS 32
#define MAX_CLOSE_NS (1200 * NS_PER_MS)

enum link_state {
	LINK_WANTED,
	LINK_ENDED, /* it is to be closed in the next cycle */
	LINK_LEAVING,
	LINK_CLOSING,
};

/* A link, or the place of those that a series has yet to make. */
struct entry {
	TAILQ_ENTRY(entry) others;
	uint64_t target;
	uint64_t file;
	enum link_state state;
	bool is_series;
	struct bpf_link *link;
	int fd;
	uint64_t first_refusal_ns; /* zero if the latest check passed */
	uint64_t last_refusal_ns;
};

struct link_series {
	struct entry entry;
	struct links *links;
};

struct links {
	struct mappers *mappers;
	pthread_mutex_t lock; /* of the rest */
	TAILQ_HEAD(, entry) entries;
	uint64_t targets;
	unsigned int closers;
	bool is_closing;

	/* One series attaches at a time, so that its check is fresh when the kernel gets to it. */
	pthread_cond_t turn_ended;
	const struct link_series *turn;
	uint64_t turn_ns; /* when the latest began or ended */

	unsigned int in_kernel; /* the calls that are attaching or detaching */
	uint64_t in_kernel_ns;	/* since when there has been one */
	struct token_bucket time;
	uint64_t cycle_ns;
};

int links_open(struct links **opened, double share)
{
	struct mappers *mappers;
	struct links *links;
	int err = mappers_open(&mappers);

	if (err)
		return err;
	*opened = links = must_alloc(sizeof(*links));
	*links = (struct links){ .mappers = mappers,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .turn_ended = PTHREAD_COND_INITIALIZER,
				 .time = token_bucket_new(share * NS_PER_SECOND, SAVED_NS,
							  clock_ns()) };
	TAILQ_INIT(&links->entries);
	return 0;
}

uint64_t links_new_target(struct links *links)
{
	return __atomic_add_fetch(&links->targets, 1, __ATOMIC_RELAXED);
}

static void enter_kernel(struct links *links)
{
	if (!links->in_kernel++)
		links->in_kernel_ns = clock_ns();
}

static void leave_kernel(struct links *links)
{
	struct token_bucket *time = &links->time;
	uint64_t now_ns = clock_ns();

	if (--links->in_kernel)
		return;
	token_bucket_spend(time, (double)(now_ns - links->in_kernel_ns), now_ns);
	time->balance = MAX(time->balance, -time->per_second * MAX_DEBT_SECONDS);
}

/* With the lock, which it releases meanwhile. The answer holds for all that wait for the file. */
static bool file_is_quiet(struct links *links, uint64_t file)
{
	struct entry *entry;
	uint64_t now_ns;
	bool is_quiet;

	pthread_mutex_unlock(&links->lock);
	is_quiet = mappers_are_quiet(links->mappers, file);
	pthread_mutex_lock(&links->lock);
	now_ns = clock_ns();
	TAILQ_FOREACH(entry, &links->entries, others) {
		if (entry->file != file)
			continue;
		entry->last_refusal_ns = is_quiet ? 0 : now_ns;
		if (is_quiet || !entry->first_refusal_ns)
			entry->first_refusal_ns = entry->last_refusal_ns;
	}
	return is_quiet;
}

static bool is_held_back(const struct entry *entry)
{
	return entry->last_refusal_ns - entry->first_refusal_ns >= HELD_BACK_NS;
}

static void pause_unlocked(struct links *links, uint64_t ns)
{
	pthread_mutex_unlock(&links->lock);
	clock_sleep(ns);
	pthread_mutex_lock(&links->lock);
}

struct link_series *links_begin(struct links *links, uint64_t target)
{
	struct link_series *series = must_alloc(sizeof(*series));

	*series = (struct link_series){ { .target = target, .is_series = true }, links };
	pthread_mutex_lock(&links->lock);
	TAILQ_INSERT_TAIL(&links->entries, &series->entry, others);
	pthread_mutex_unlock(&links->lock);
	return series;
}

void links_end(struct link_series *series)
{
	pthread_mutex_lock(&series->links->lock);
	TAILQ_REMOVE(&series->links->entries, &series->entry, others);
	pthread_mutex_unlock(&series->links->lock);
	free(series);
}

static void take_turn(struct link_series *series)
{
	struct links *links = series->links;

	while (links->turn && clock_ns() < links->turn_ns + MAX_TURN_NS) {
		struct timespec until = timespec_of(links->turn_ns + MAX_TURN_NS);

		pthread_cond_clockwait(&links->turn_ended, &links->lock, CLOCK_MONOTONIC, &until);
	}
	links->turn = series;
	links->turn_ns = clock_ns();
}

static void pass_turn(const struct link_series *series)
{
	struct links *links = series->links;

	if (links->turn != series)
		return;
	links->turn = NULL;
	links->turn_ns = clock_ns();
	pthread_cond_signal(&links->turn_ended);
}

int links_await_turn(struct link_series *series, int fd)
{
	struct links *links = series->links;
	uint64_t file = mappers_identify(links->mappers, fd);
	bool has_turn = false;

	pthread_mutex_lock(&links->lock);
	series->entry.file = file;
	while (!has_turn && series->entry.state == LINK_WANTED) {
		take_turn(series);
		has_turn = file_is_quiet(links, file) && series->entry.state == LINK_WANTED;
		if (has_turn) {
			enter_kernel(links);
		} else {
			pass_turn(series);
			pause_unlocked(links, RETRY_NS);
		}
	}
	pthread_mutex_unlock(&links->lock);
	return has_turn ? 0 : -ECANCELED;
}

void links_end_turn(struct link_series *series, struct bpf_link *link, int fd)
{
	struct links *links = series->links;

	pthread_mutex_lock(&links->lock);
	leave_kernel(links);
	pass_turn(series);
	if (link || fd >= 0) {
		struct entry *entry = must_copy(&series->entry, sizeof(*entry));

		entry->is_series = false;
		entry->link = link;
		entry->fd = fd;
		TAILQ_INSERT_TAIL(&links->entries, entry, others);
	}
	pthread_mutex_unlock(&links->lock);
}

bool links_are_held_back(struct links *links, uint64_t target)
{
	const struct entry *entry;
	bool are = false;

	pthread_mutex_lock(&links->lock);
	TAILQ_FOREACH(entry, &links->entries, others)
		are |= entry->target == target &&
		       (entry->is_series || entry->state != LINK_WANTED) && is_held_back(entry);
	pthread_mutex_unlock(&links->lock);
	return are;
}

bool links_await_job(struct links *links, uint64_t target, struct job *job)
{
	uint64_t active_ns = clock_ns();

	while (!job_await_until(job, clock_ns() + RETRY_NS)) {
		pthread_mutex_lock(&links->lock);
		active_ns = MAX(active_ns, links->turn_ns);
		pthread_mutex_unlock(&links->lock);
		if (clock_ns() > active_ns + MAX_TURN_NS || links_are_held_back(links, target))
			return false;
	}
	return true;
}

/* NULL if none is ready. `*is_left` is whether any will be: a series may yet add one. */
static struct entry *next_to_close(const struct links *links, bool *is_left)
{
	uint64_t now_ns = clock_ns();
	struct entry *entry;

	*is_left = false;
	TAILQ_FOREACH(entry, &links->entries, others) {
		if (entry->state != LINK_LEAVING)
			continue;
		*is_left = true;
		if (!entry->is_series && entry->last_refusal_ns + RETRY_NS <= now_ns)
			return entry;
	}
	return NULL;
}

/* With the lock, which it releases meanwhile. */
static void try_closing(struct links *links, struct entry *entry)
{
	entry->state = LINK_CLOSING;
	if (!file_is_quiet(links, entry->file)) {
		entry->state = LINK_LEAVING;
		return;
	}
	enter_kernel(links);
	pthread_mutex_unlock(&links->lock);
	if (entry->link)
		bpf_link__destroy(entry->link);
	else
		close(entry->fd);
	pthread_mutex_lock(&links->lock);
	leave_kernel(links);
	TAILQ_REMOVE(&links->entries, entry, others);
	free(entry);
}

static void close_leaving(void *data)
{
	struct links *links = *(struct links **)data;
	bool is_left = true;

	pthread_mutex_lock(&links->lock);
	while (is_left) {
		struct entry *entry = next_to_close(links, &is_left);

		/* If the worker died, the kernel would close the rest whoever held a lock. */
		if (links->is_closing)
			job_outlive_process();
		if (entry)
			try_closing(links, entry);
		else if (is_left)
			pause_unlocked(links, RETRY_NS);
	}
	links->closers--;
	pthread_mutex_unlock(&links->lock);
}

/* With the lock. Each closer holds a lock of the kernel's that attaching needs too. */
static void start_closers(struct links *links, size_t wanted)
{
	static const struct job_kind kind = { JOB_OTHER, sizeof(struct links *), close_leaving,
					      NULL };

	while (links->closers < wanted) {
		struct job *job = job_start(&kind, 0, &links);

		if (!job)
			return;
		links->closers++;
		job_release(job);
	}
}

void links_remove(struct links *links, uint64_t target, bool at_once)
{
	struct entry *entry;
	bool any = false;

	pthread_mutex_lock(&links->lock);
	TAILQ_FOREACH(entry, &links->entries, others) {
		if (entry->target != target)
			continue;
		entry->state = MAX(entry->state, at_once ? LINK_LEAVING : LINK_ENDED);
		any = true;
	}
	start_closers(links, any && at_once);
	pthread_mutex_unlock(&links->lock);
}

bool links_are_leaving(struct links *links, uint64_t target)
{
	const struct entry *entry;
	bool are = false;

	pthread_mutex_lock(&links->lock);
	TAILQ_FOREACH(entry, &links->entries, others)
		are |= entry->target == target && entry->state != LINK_WANTED;
	pthread_mutex_unlock(&links->lock);
	return are;
}

bool links_cycle_is_due(struct links *links)
{
	uint64_t now_ns = clock_ns();
	bool is_due;

	pthread_mutex_lock(&links->lock);
	is_due = (!links->cycle_ns || now_ns >= links->cycle_ns + MIN_CYCLE_NS) &&
		 token_bucket_spend(&links->time, 0, now_ns) >= 0;
	pthread_mutex_unlock(&links->lock);
	return is_due;
}

/* With the lock. Returns how many there are to close. */
static size_t make_leave(struct links *links, enum link_state from)
{
	struct entry *entry;
	size_t count = 0;

	TAILQ_FOREACH(entry, &links->entries, others) {
		if (entry->state >= from && entry->state <= LINK_LEAVING) {
			entry->state = LINK_LEAVING;
			count++;
		}
	}
	return count;
}

void links_begin_cycle(struct links *links, bool has_work)
{
	const struct entry *entry;

	pthread_mutex_lock(&links->lock);
	TAILQ_FOREACH(entry, &links->entries, others)
		has_work |= entry->state == LINK_ENDED;
	if (has_work)
		links->cycle_ns = clock_ns();
	start_closers(links, make_leave(links, LINK_ENDED) > 0);
	pthread_mutex_unlock(&links->lock);
}

static bool all_are_held_back(const struct links *links)
{
	const struct entry *entry;

	TAILQ_FOREACH(entry, &links->entries, others)
		if (!is_held_back(entry))
			return false;
	return !TAILQ_EMPTY(&links->entries);
}

bool links_close(struct links *links)
{
	uint64_t start_ns = clock_ns();
	size_t count;
	bool is_done;

	pthread_mutex_lock(&links->lock);
	links->is_closing = true;
	count = make_leave(links, LINK_WANTED);
	/* One that is there already may be in the kernel, and so not learn that it must stay. */
	start_closers(links, MIN(links->closers + count, MAX_CLOSERS));
	while (!(is_done = !links->closers && TAILQ_EMPTY(&links->entries)) &&
	       clock_ns() < start_ns + (all_are_held_back(links) ? HELD_BACK_NS : MAX_CLOSE_NS))
		pause_unlocked(links, POLL_NS);
	pthread_mutex_unlock(&links->lock);
	if (is_done) {
		mappers_close(links->mappers);
		free(links);
	}
	return is_done;
}
