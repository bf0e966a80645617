// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "agenda.h"

#include <string.h>

#include "util/util.h"

struct event {
	double time;
	action act;
	void *subject;
};

struct events {
	struct event *at;
	size_t first;
	size_t end;
	size_t room;
};

double now;
static struct events heap, queue;

static void make_room(struct events *events)
{
	if (events->end < events->room)
		return;
	if (events->first > events->room / 2) {
		events->end -= events->first;
		memmove(events->at, events->at + events->first, events->end * sizeof(struct event));
		events->first = 0;
	} else {
		events->room = 2 * events->room + 256;
		events->at = must_resize(events->at, events->room, sizeof(struct event));
	}
}

void agenda_at(double time, action act, void *subject)
{
	size_t hole;

	make_room(&heap);
	for (hole = heap.end++; hole && heap.at[(hole - 1) / 2].time > time; hole = (hole - 1) / 2)
		heap.at[hole] = heap.at[(hole - 1) / 2];
	heap.at[hole] = (struct event){ time, act, subject };
}

void agenda_soon(action act, void *subject)
{
	make_room(&queue);
	queue.at[queue.end++] = (struct event){ now + LATENCY_SECONDS, act, subject };
}

static struct event pop_heap(void)
{
	struct event first = heap.at[0], last = heap.at[--heap.end];
	size_t hole = 0;

	for (size_t child; (child = 2 * hole + 1) < heap.end; hole = child) {
		child += child + 1 < heap.end && heap.at[child + 1].time < heap.at[child].time;
		if (heap.at[child].time >= last.time)
			break;
		heap.at[hole] = heap.at[child];
	}
	heap.at[hole] = last;
	return first;
}

bool agenda_run_next(void)
{
	struct event event;

	if (queue.first < queue.end && (!heap.end || queue.at[queue.first].time <= heap.at[0].time))
		event = queue.at[queue.first++];
	else if (heap.end)
		event = pop_heap();
	else
		return false;
	now = event.time;
	event.act(event.subject);
	return true;
}
