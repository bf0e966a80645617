/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The hooks of alerts.bpf.c. Any may be missing from a kernel, and costs only its own events. */
#ifndef COLLECT_EVENTS_HOOKS_H
#define COLLECT_EVENTS_HOOKS_H

#include "collect/registry/registry.h"

struct hooks_missing {
	char text[128]; /* the kinds of event that this host can have and that are unseen */
};

struct async_bpf *hooks_start(const struct registry *registry, struct hooks_missing *missing);
void hooks_stop(struct async_bpf *object);

#endif
