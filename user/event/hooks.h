/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The hooks of alerts.bpf.c. Any may be missing from a kernel, and costs only its own events. */
#ifndef EVENT_HOOKS_H
#define EVENT_HOOKS_H

#include "qp/registry.h"

struct hooks_missing {
	char text[128]; /* the kinds of event that this host can have and that are unseen */
};

struct alerts_bpf *hooks_start(const struct registry *registry, struct hooks_missing *missing);
void hooks_stop(struct alerts_bpf *object);

#endif
