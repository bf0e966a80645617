// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/discovery/update_queue.h"

#include <stdlib.h>

static void take_answers(struct update_queue *queue, uint64_t before_ns)
{
	while (queue->taken < queue->count && queue->answers[queue->taken].time_ns < before_ns)
		registry_apply(queue->registry, &queue->answers[queue->taken++]);
}

static void free_answers(struct update_queue *queue)
{
	for (size_t i = 0; i < queue->count; i++)
		if (queue->answers[i].kind <= UPDATE_QUERIED)
			free((void *)queue->answers[i].kernel);
	free(queue->answers);
	queue->answers = NULL;
	queue->count = queue->taken = 0;
}

void update_queue_take_record(struct update_queue *queue, const void *record, size_t size)
{
	struct update update;

	if (!update_from_record(&update, record, size))
		return;
	take_answers(queue, update.time_ns);
	registry_apply(queue->registry, &update);
}

static void on_record(void *queue, const void *record, size_t size)
{
	update_queue_take_record(queue, record, size);
}

int update_queue_open_ring(struct update_queue *queue)
{
	return records_open(&queue->records, queue->registry->maps);
}

void update_queue_clear(struct update_queue *queue)
{
	records_close(queue->records);
	free_answers(queue);
	*queue = (struct update_queue){ .registry = queue->registry };
}

void update_queue_add(struct update_queue *queue, const struct update *update)
{
	queue->answers = must_grow(queue->answers, queue->count, sizeof(*update));
	queue->answers[queue->count] = *update;
	queue->answers[queue->count++].time_ns = update->time_ns ?: clock_ns();
}

void update_queue_add_described(struct update_queue *queue, const struct kernel_update *described)
{
	struct update update;

	update_from_record(&update, must_copy(described, sizeof(*described)), sizeof(*described));
	update_queue_add(queue, &update);
}

void update_queue_read(struct update_queue *queue)
{
	uint64_t start_ns = clock_ns();

	if (queue->records)
		records_read(queue->records, on_record, queue);
	queue->registry->updated_ns = start_ns;
	take_answers(queue, UINT64_MAX);
	free_answers(queue);
}
