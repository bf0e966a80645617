// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/event.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

struct rdma_event rdma_event_new(const char *name, const char *error)
{
	struct rdma_event event = { .count = 1,
				    .duration_ns = UNKNOWN,
				    .owner = OWNER_UNKNOWN,
				    .qp = QP_IDENTITY_UNKNOWN };

	string_copy(event.name, name);
	string_copy(event.error, error ?: "");
	return event;
}

void rdma_event_free(struct rdma_event *event)
{
	for (size_t i = 0; i < event->detail_count; i++)
		free(event->details[i].text);
	free(event->details);
	free(event->hint);
	free(event->comparison);
}

bool rdma_event_is_trouble(const struct rdma_event *event)
{
	return event->error[0] || !strcmp(event->name, "lost");
}

void rdma_event_add_text(struct rdma_event *event, const char *name, const char *text)
{
	rdma_event_add(event, name, DETAIL_TEXT, 0);
	if (text && text[0])
		event->details[event->detail_count - 1].text = must_have(strdup(text));
}

void rdma_event_add(struct rdma_event *event, const char *name, enum detail_kind kind,
		    uint64_t number)
{
	event->details = must_grow(event->details, event->detail_count, sizeof(struct detail));
	event->details[event->detail_count++] = (struct detail){ name, kind, number, NULL };
}

void rdma_event_hint(struct rdma_event *event, const char *format, ...)
{
	va_list arguments;
	size_t used;

	if (!event->hint)
		event->hint = must_alloc(EVENT_HINT_SIZE);
	used = strlen(event->hint);
	va_start(arguments, format);
	vsnprintf(event->hint + used, EVENT_HINT_SIZE - used, format, arguments);
	va_end(arguments);
}
