/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One line of `rdmasnoop events`: a step in setting up, or a failure. */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include <stddef.h>
#include <time.h>

#include "model/qp_end.h"

#define EVENT_NAME_SIZE 48
#define EVENT_HINT_SIZE 512

enum detail_kind {
	DETAIL_TEXT,
	DETAIL_NUMBER,
	DETAIL_BYTES,
	DETAIL_CODE, /* a number that people know in hexadecimal */
	DETAIL_FLAG,
};

/* A field that only some kinds of event have. */
struct detail {
	const char *name; /* a constant */
	enum detail_kind kind;
	uint64_t number;
	char *text; /* NULL if it is not known, or is of another kind */
};

struct rdma_event {
	struct timespec time;
	char name[EVENT_NAME_SIZE];
	char error[EVENT_NAME_SIZE]; /* empty unless it is a failure */
	char *hint;
	bool has_own_cause; /* the hint names a cause that was found at this end */
	uint64_t count;	    /* how many like events were folded into it */
	int64_t duration_ns;
	struct owner_identity owner;
	struct qp_identity qp;
	struct detail *details;
	size_t detail_count;
	struct comparison *comparison; /* only for the failure of a connected QP */
};

/* `error` may be NULL. */
struct rdma_event rdma_event_new(const char *name, const char *error);
void rdma_event_free(struct rdma_event *event);
/* Whether it is a failure, or says that events may have been lost. */
bool rdma_event_is_trouble(const struct rdma_event *event);

/* NULL or the empty text is a detail that is not known. */
void rdma_event_add_text(struct rdma_event *event, const char *name, const char *text);
void rdma_event_add(struct rdma_event *event, const char *name, enum detail_kind kind,
		    uint64_t number);
/* Adds to its hint. */
void rdma_event_hint(struct rdma_event *event, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
