/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What `rdmasnoop doctor` found. */
#ifndef MODEL_DOCTOR_REPORT_H
#define MODEL_DOCTOR_REPORT_H

#include <stdbool.h>
#include <stddef.h>

enum check_status {
	CHECK_OK,
	CHECK_WARN, /* something is unseen, or the traced program will have trouble */
	CHECK_FAIL, /* tracing cannot work */
};

/* What a finding is about. */
struct topic {
	const char *check; /* a constant */
	char subject[96];  /* a device, a port, a source or a pid; may be empty */
};

struct finding {
	struct topic topic;
	enum check_status status;
	char detail[480];
	const char *fix; /* a constant, or NULL */
};

struct doctor_report {
	struct finding *findings;
	size_t count;
	bool failed;
};

struct topic topic_of(const char *check, const char *subject);
void doctor_report_add(struct doctor_report *report, struct topic topic, enum check_status status,
		       const char *fix, const char *format, ...)
	__attribute__((format(printf, 5, 6)));
void doctor_report_clear(struct doctor_report *report);

#endif
