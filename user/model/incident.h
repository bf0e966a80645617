/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One line of `rdmasnoop events`: a step in setting up, or a failure. */
#ifndef MODEL_INCIDENT_H
#define MODEL_INCIDENT_H

#include <stddef.h>
#include <time.h>

#include "model/identity.h"

#define INCIDENT_NAME_SIZE 48
#define INCIDENT_HINT_SIZE 512

enum detail_kind {
	DETAIL_TEXT,
	DETAIL_NUMBER,
	DETAIL_BYTES,
	DETAIL_CODE, /* a number that people know in hexadecimal */
	DETAIL_FLAG,
};

/* What only some kinds of incident have. */
struct detail {
	const char *name; /* a constant */
	enum detail_kind kind;
	bool known;
	uint64_t number;
	char *text;
};

struct incident {
	struct timespec time;
	char event[INCIDENT_NAME_SIZE];
	char error[INCIDENT_NAME_SIZE]; /* empty unless it is a failure */
	char *hint;
	uint64_t count; /* how many it stands for */
	int64_t duration_ns;
	struct owner_identity owner;
	struct qp_identity qp;
	struct detail *details;
	size_t detail_count;
};

/* `error` may be NULL. */
struct incident incident_new(const char *event, const char *error);
void incident_free(struct incident *incident);
/* It is a failure, or says that some may have been lost. */
bool incident_is_trouble(const struct incident *incident);

/* NULL or the empty text is a detail that is not known. */
void incident_add_text(struct incident *incident, const char *name, const char *text);
void incident_add(struct incident *incident, const char *name, enum detail_kind kind,
		  uint64_t number);
/* Adds to its hint. */
void incident_hint(struct incident *incident, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
