// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/checkup.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/util.h"

struct topic topic_of(const char *check, const char *subject)
{
	struct topic topic = { .check = check };

	string_copy(topic.subject, subject);
	return topic;
}

void checkup_add(struct checkup *checkup, struct topic topic, enum verdict verdict, const char *fix,
		 const char *format, ...)
{
	struct finding *finding;
	va_list arguments;

	checkup->findings = must_resize(checkup->findings, checkup->count + 1, sizeof(*finding));
	finding = &checkup->findings[checkup->count++];
	*finding = (struct finding){ topic, verdict, .fix = verdict == VERDICT_OK ? NULL : fix };
	va_start(arguments, format);
	vsnprintf(finding->detail, sizeof(finding->detail), format, arguments);
	va_end(arguments);
	checkup->failed |= verdict == VERDICT_FAIL;
}

void checkup_clear(struct checkup *checkup)
{
	free(checkup->findings);
	*checkup = (struct checkup){};
}
