// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/incident.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

struct incident incident_new(const char *event, const char *error)
{
	struct incident incident = { .count = 1,
				     .duration_ns = UNKNOWN,
				     .owner = OWNER_UNKNOWN,
				     .qp = QP_IDENTITY_UNKNOWN };

	string_copy(incident.event, event);
	string_copy(incident.error, error ?: "");
	return incident;
}

void incident_free(struct incident *incident)
{
	for (size_t i = 0; i < incident->detail_count; i++)
		free(incident->details[i].text);
	free(incident->details);
	free(incident->hint);
}

bool incident_is_trouble(const struct incident *incident)
{
	return incident->error[0] || !strcmp(incident->event, "lost");
}

static void add(struct incident *incident, struct detail detail)
{
	incident->details =
		must_resize(incident->details, incident->detail_count + 1, sizeof(detail));
	incident->details[incident->detail_count++] = detail;
}

void incident_add_text(struct incident *incident, const char *name, const char *text)
{
	bool known = text && text[0];

	add(incident,
	    (struct detail){ name, DETAIL_TEXT, known, 0, known ? must_have(strdup(text)) : NULL });
}

void incident_add(struct incident *incident, const char *name, enum detail_kind kind,
		  uint64_t number)
{
	add(incident, (struct detail){ name, kind, true, number, NULL });
}

void incident_hint(struct incident *incident, const char *format, ...)
{
	va_list arguments;
	size_t used;

	if (!incident->hint)
		incident->hint = must_alloc(INCIDENT_HINT_SIZE);
	used = strlen(incident->hint);
	va_start(arguments, format);
	vsnprintf(incident->hint + used, INCIDENT_HINT_SIZE - used, format, arguments);
	va_end(arguments);
}
