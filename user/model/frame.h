/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One step of a replay: an interval or an event. Frames come in the order of time. */
#ifndef MODEL_FRAME_H
#define MODEL_FRAME_H

#include "model/snapshot.h"

enum frame_kind {
	FRAME_INTERVAL,
	FRAME_EVENT, /* the snapshot has one event */
	FRAME_PAUSE, /* that file has a gap here, or ends; the snapshot is empty */
};

struct frame {
	enum frame_kind kind;
	size_t file; /* from zero */
	const char *host;
	double usual_seconds; /* of that file's intervals */
	uint64_t start_ns;    /* on the wall clock */
	uint64_t end_ns;
	struct snapshot snapshot;
};

#endif
