/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A series of snapshots, from as much as this command wants and this user may have. */
#ifndef TRACE_FEED_H
#define TRACE_FEED_H

#include "trace/tracer.h"

enum feed_kind {
	FEED_TRACE,   /* owners' traffic, and ports if they are wanted */
	FEED_LISTING, /* ports, and the QPs with no counts */
	FEED_PORTS,
};

struct feed;

/* Explains its failures. The settings must outlast it. */
int feed_start(struct feed **feed, enum feed_kind kind, const struct trace_settings *settings);
/* Takes NULL. */
void feed_stop(struct feed *feed);

/* As the tracer's. The first is for FEED_TRACE alone. */
const struct devices *feed_devices(const struct feed *feed);
enum tracer_wake feed_wait(struct feed *feed, uint64_t deadline_ns, int interrupt_fd);
int feed_take(struct feed *feed, struct snapshot *snapshot, bool last);

#endif
