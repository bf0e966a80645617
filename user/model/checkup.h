/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What `rdmasnoop doctor` found. */
#ifndef MODEL_CHECKUP_H
#define MODEL_CHECKUP_H

#include <stdbool.h>
#include <stddef.h>

enum verdict {
	VERDICT_OK,
	VERDICT_WARN, /* something is unseen, or the traced program will have trouble */
	VERDICT_FAIL, /* tracing cannot work */
};

/* What a finding is about. */
struct topic {
	const char *check; /* a constant */
	char subject[96];  /* a device, a port, a source or a pid; may be empty */
};

struct finding {
	struct topic topic;
	enum verdict verdict;
	char detail[480];
	const char *fix; /* a constant, or NULL */
};

struct checkup {
	struct finding *findings;
	size_t count;
	bool failed;
};

struct topic topic_of(const char *check, const char *subject);
void checkup_add(struct checkup *checkup, struct topic topic, enum verdict verdict, const char *fix,
		 const char *format, ...) __attribute__((format(printf, 5, 6)));
void checkup_clear(struct checkup *checkup);

#endif
