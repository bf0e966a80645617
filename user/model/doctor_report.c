// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/doctor_report.h"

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

void doctor_report_add(struct doctor_report *report, struct topic topic, enum check_status status,
		       const char *fix, const char *format, ...)
{
	struct finding *finding;
	va_list arguments;

	report->findings = must_resize(report->findings, report->count + 1, sizeof(*finding));
	finding = &report->findings[report->count++];
	*finding = (struct finding){ topic, status, .fix = status == CHECK_OK ? NULL : fix };
	va_start(arguments, format);
	vsnprintf(finding->detail, sizeof(finding->detail), format, arguments);
	va_end(arguments);
	report->failed |= status == CHECK_FAIL;
}

void doctor_report_clear(struct doctor_report *report)
{
	free(report->findings);
	*report = (struct doctor_report){};
}
