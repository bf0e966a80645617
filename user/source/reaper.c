// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "source/reaper.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "util/util.h"

/* Threads that wait together share one grace period. */
#define HURRIED_THREADS 32

struct reaper {
	pthread_mutex_t lock;
	struct attachment *queue;
	size_t count;
	/* Just one in the background, as each holds a kernel lock that attaching needs too. */
	pthread_t thread;
	bool started;
	bool working;
};

struct reaper *reaper_create(void)
{
	struct reaper *reaper = must_alloc(sizeof(*reaper));

	pthread_mutex_init(&reaper->lock, NULL);
	return reaper;
}

static void *work(void *context)
{
	struct reaper *reaper = context;

	pthread_mutex_lock(&reaper->lock);
	while (reaper->count) {
		struct attachment attachment = reaper->queue[--reaper->count];

		pthread_mutex_unlock(&reaper->lock);
		if (attachment.link)
			bpf_link__destroy(attachment.link);
		else
			close(attachment.fd);
		pthread_mutex_lock(&reaper->lock);
	}
	reaper->working = false;
	pthread_mutex_unlock(&reaper->lock);
	return NULL;
}

static void join(struct reaper *reaper)
{
	if (reaper->started)
		pthread_join(reaper->thread, NULL);
	reaper->started = false;
}

void reaper_add(struct reaper *reaper, struct attachment attachment)
{
	bool was_working;

	pthread_mutex_lock(&reaper->lock);
	reaper->queue = must_resize(reaper->queue, reaper->count + 1, sizeof(attachment));
	reaper->queue[reaper->count++] = attachment;
	was_working = reaper->working;
	reaper->working = true;
	pthread_mutex_unlock(&reaper->lock);
	if (was_working)
		return;
	join(reaper);
	reaper->started = !pthread_create(&reaper->thread, NULL, work, reaper);
	if (!reaper->started)
		work(reaper);
}

void reaper_wait(struct reaper *reaper)
{
	pthread_t helpers[HURRIED_THREADS];
	size_t waiting, count = 0;

	pthread_mutex_lock(&reaper->lock);
	waiting = reaper->count;
	pthread_mutex_unlock(&reaper->lock);
	while (count < waiting && count < HURRIED_THREADS &&
	       !pthread_create(&helpers[count], NULL, work, reaper))
		count++;
	while (count)
		pthread_join(helpers[--count], NULL);
	join(reaper);
}

void reaper_destroy(struct reaper *reaper)
{
	reaper_wait(reaper);
	pthread_mutex_destroy(&reaper->lock);
	free(reaper->queue);
	free(reaper);
}
