/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What goes into the journal: each of these makes entries of one kind of news, with their hints. */
#ifndef COLLECT_EVENTS_DESCRIBE_H
#define COLLECT_EVENTS_DESCRIBE_H

#include "collect/events/event_log.h"

/* A QP was created, changed or destroyed. */
void describe_step(struct event_log *event_log, const struct qp *qp,
		   const struct kernel_update *update);
/* A notice from calls.bpf.c. */
void describe_call(struct event_log *event_log, const struct raw_event *raw);
/* One from alerts.bpf.c. */
void describe_async(struct event_log *event_log, const struct raw_event *raw);
/* Keeps a failed completion that was found as its QP ended, for the next report. */
void describe_final_cqe(struct event_log *event_log, const struct raw_event *raw, uint32_t error);
/* The QP's failed completions, at each report, before its counts are marked as reported. */
void describe_completions(struct event_log *event_log, struct qp *qp, uint64_t now_ns, bool last);

/* The notice's owner, device and time. */
struct scene scene_of_raw_event(struct event_log *event_log, const struct raw_event *raw);
struct scene scene_of_qp(const struct qp *qp, uint64_t time_ns);

#endif
