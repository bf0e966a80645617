// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Detaches uprobes in the background, since each waits tens of ms for an RCU grace period. */
#include <unistd.h>

#include "collect/source/uprobe/attach.h"
#include "util/util.h"

/* Threads that wait together share one grace period. */
#define MAX_THREADS 32

static void *work(void *context)
{
	struct async_detach *detacher = context;

	pthread_mutex_lock(&detacher->lock);
	while (detacher->count) {
		struct attachment attachment = detacher->queue[--detacher->count];

		pthread_mutex_unlock(&detacher->lock);
		if (attachment.link)
			bpf_link__destroy(attachment.link);
		else
			close(attachment.fd);
		pthread_mutex_lock(&detacher->lock);
	}
	detacher->working = false;
	pthread_mutex_unlock(&detacher->lock);
	return NULL;
}

static void join(struct async_detach *detacher)
{
	if (detacher->started)
		pthread_join(detacher->thread, NULL);
	detacher->started = false;
}

void async_detach_add(struct async_detach *detacher, struct attachment attachment)
{
	bool was_working;

	pthread_mutex_lock(&detacher->lock);
	detacher->queue = must_resize(detacher->queue, detacher->count + 1, sizeof(attachment));
	detacher->queue[detacher->count++] = attachment;
	was_working = detacher->working;
	detacher->working = true;
	pthread_mutex_unlock(&detacher->lock);
	if (was_working)
		return;
	join(detacher);
	detacher->started = !pthread_create(&detacher->thread, NULL, work, detacher);
	if (!detacher->started)
		work(detacher);
}

void async_detach_wait(struct async_detach *detacher)
{
	pthread_t helpers[MAX_THREADS];
	size_t waiting, count = 0;

	pthread_mutex_lock(&detacher->lock);
	waiting = detacher->count;
	pthread_mutex_unlock(&detacher->lock);
	while (count < waiting && count < MAX_THREADS &&
	       !pthread_create(&helpers[count], NULL, work, detacher))
		count++;
	while (count)
		pthread_join(helpers[--count], NULL);
	join(detacher);
}
