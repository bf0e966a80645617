/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What goes into the event log: each of these makes entries of one kind, with their hints. */
#ifndef COLLECT_EVENTS_DESCRIBE_H
#define COLLECT_EVENTS_DESCRIBE_H

#include "collect/events/event_log.h"

/* A QP's extension. */
struct qp_history {
	uint64_t file;	 /* the uverbs file that it is in; zero while unknown */
	uint32_t handle; /* by which commands name it there */
	bool has_handle;
	int64_t former_state; /* before its latest change */
	uint64_t changed_ns;
	uint64_t drained_ns; /* when its owner moved it to ERR; zero: it has not */
	uint64_t flushes;    /* that are being held back, since `flushes_ns` */
	uint64_t flushes_ns;
};

static inline struct qp_history *history_of(const struct event_log *event_log, struct qp *qp)
{
	return extension_get(&qp->extensions, event_log->slot, sizeof(struct qp_history));
}

/* For the registry, whose context is the log: a QP's creation, change or end, or a raw event. */
void describe_update(void *context, const struct update *update);
/* A raw event from async.bpf.c. */
void describe_async(struct event_log *event_log, const struct raw_event *raw);
/* The QP's failed completions, at each report, before its counts are marked as reported. */
void describe_completions(struct event_log *event_log, struct qp *qp, uint64_t now_ns, bool last);

/* The raw event's owner, device and time. */
struct scene scene_of_raw_event(struct event_log *event_log, const struct raw_event *raw);
struct scene scene_of_qp(const struct qp *qp, uint64_t time_ns);

#endif
