/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What goes into the journal: each of these makes entries of one kind of news, with their hints. */
#ifndef EVENT_DESCRIBE_H
#define EVENT_DESCRIBE_H

#include "event/journal.h"

/* A QP was created, changed or destroyed. */
void describe_step(struct journal *journal, const struct qp *qp, const struct event *event);
/* A notice from calls.bpf.c. */
void describe_call(struct journal *journal, const struct notice *notice);
/* One from alerts.bpf.c. */
void describe_alert(struct journal *journal, const struct notice *notice);
/* Keeps a failed completion that was found as its QP ended, for the next report. */
void describe_last_look(struct journal *journal, const struct notice *notice);
/* The QP's failed completions, at each report, before its counts are marked as reported. */
void describe_completions(struct journal *journal, struct qp *qp, uint64_t now_ns, bool last);

/* The notice's owner, device and time. */
struct scene scene_of_notice(struct journal *journal, const struct notice *notice);
struct scene scene_of_qp(const struct qp *qp, uint64_t time_ns);

#endif
