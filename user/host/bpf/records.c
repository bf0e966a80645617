// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/bpf/records.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

#include "util/thread.h"
#include "util/util.h"

/* How long the main thread has to take a record. No host fills the ring buffer in that time. */
#define PATIENCE_MS 4
/* A read goes on while records come, but not so long that churn could starve the reports. */
#define MAX_ROUNDS 16

struct record {
	STAILQ_ENTRY(record) link;
	size_t size;
	uint64_t data[];
};

STAILQ_HEAD(record_list, record);

struct records {
	const struct maps *maps;
	pthread_t thread;
	bool has_thread;
	int stop_fd;
	int moved_fd; /* readable once the thread has added to the backlog */

	pthread_mutex_t lock; /* for the rest */
	struct ring_buffer *ring;
	struct record_list backlog;
	size_t bytes;
	size_t limit; /* at which the move under way ends */
	bool has_moved;
};

static void set_bytes(struct records *records, size_t bytes)
{
	records->bytes = bytes;
	records->maps->state->backlog_quarters = 4 * bytes / records->maps->backlog_bytes;
}

static int keep(void *context, void *data, size_t size)
{
	struct record *record = must_alloc(sizeof(*record) + size);
	struct records *records = context;

	record->size = size;
	memcpy(record->data, data, size);
	STAILQ_INSERT_TAIL(&records->backlog, record, link);
	set_bytes(records, records->bytes + size);
	return records->bytes < records->limit ? 0 : -EAGAIN;
}

static void move(struct records *records, size_t limit)
{
	records->limit = limit;
	if (records->bytes < limit)
		ring_buffer__consume(records->ring);
}

static void *watch(void *context)
{
	struct records *records = context;
	struct pollfd fds[] = { { records->stop_fd, POLLIN, 0 },
				{ records->maps->fds[MAP_EVENTS], POLLIN, 0 } };

	while (!fds[0].revents) {
		poll(fds, ARRAY_SIZE(fds), -1);
		poll(fds, 1, PATIENCE_MS);
		pthread_mutex_lock(&records->lock);
		move(records, records->maps->backlog_bytes);
		if (records->bytes && !records->has_moved)
			records->has_moved = !eventfd_write(records->moved_fd, 1);
		pthread_mutex_unlock(&records->lock);
	}
	return NULL;
}

int records_open(struct records **opened, const struct maps *maps)
{
	struct records *records = must_alloc(sizeof(*records));
	int err;

	records->maps = maps;
	pthread_mutex_init(&records->lock, NULL);
	STAILQ_INIT(&records->backlog);
	records->stop_fd = eventfd(0, EFD_CLOEXEC);
	records->moved_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (records->stop_fd >= 0 && records->moved_fd >= 0)
		records->ring = ring_buffer__new(maps->fds[MAP_EVENTS], keep, records, NULL);
	err = records->ring ? thread_spawn(&records->thread, "backlog", watch, records) : -errno;
	records->has_thread = !err;
	if (err)
		records_close(records);
	else
		*opened = records;
	return err;
}

void records_close(struct records *records)
{
	if (!records)
		return;
	if (records->has_thread) {
		eventfd_write(records->stop_fd, 1);
		pthread_join(records->thread, NULL);
	}
	for (struct record *record = STAILQ_FIRST(&records->backlog), *next; record;
	     record = next) {
		next = STAILQ_NEXT(record, link);
		free(record);
	}
	ring_buffer__free(records->ring);
	if (records->stop_fd >= 0)
		close(records->stop_fd);
	if (records->moved_fd >= 0)
		close(records->moved_fd);
	pthread_mutex_destroy(&records->lock);
	free(records);
}

void records_watch(const struct records *records, struct pollfd *fds)
{
	fds[0] = (struct pollfd){ records->maps->fds[MAP_EVENTS], POLLIN, 0 };
	fds[1] = (struct pollfd){ records->moved_fd, POLLIN, 0 };
}

void records_make_room(struct records *records)
{
	pthread_mutex_lock(&records->lock);
	move(records, records->bytes + records->maps->ring_bytes);
	pthread_mutex_unlock(&records->lock);
}

/* Returns the first of all that are waiting. */
static struct record *take_all(struct records *records)
{
	struct record *first;
	eventfd_t count;

	pthread_mutex_lock(&records->lock);
	move(records, records->bytes + records->maps->ring_bytes);
	first = STAILQ_FIRST(&records->backlog);
	STAILQ_INIT(&records->backlog);
	set_bytes(records, 0);
	if (records->has_moved)
		eventfd_read(records->moved_fd, &count);
	records->has_moved = false;
	pthread_mutex_unlock(&records->lock);
	return first;
}

void records_read(struct records *records,
		  void (*take)(void *context, const void *record, size_t size), void *context)
{
	struct record *record, *next;

	for (int round = 0; round < MAX_ROUNDS && (record = take_all(records)); round++) {
		for (; record; record = next) {
			next = STAILQ_NEXT(record, link);
			take(context, record->data, record->size);
			free(record);
		}
	}
}
