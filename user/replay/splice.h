/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Adding events to a Chrome trace, such as torch.profiler's. Its own text is copied as it is. */
#ifndef REPLAY_SPLICE_H
#define REPLAY_SPLICE_H

#include <stdio.h>

#include "replay/input.h"
#include "util/index.h"

struct splice {
	struct input input;
	uint64_t base_ns; /* the time on the wall clock from which its events count */
	double first_us;  /* of those; higher than the last if there are none */
	double last_us;
	struct index pids; /* of int64_t */
	size_t pid_count;
	uint64_t seam; /* the offset of the bracket that closes its events */
	bool needs_comma;
};

/* Reads it through, and explains its failure. Close it either way. */
int splice_open(struct splice *splice, const char *path);
void splice_close(struct splice *splice);

/* What comes before the added events, and what comes after. These explain a failure to read. */
int splice_copy_head(struct splice *splice, FILE *out);
int splice_copy_tail(struct splice *splice, FILE *out);

bool splice_has_pid(const struct splice *splice, int64_t pid);

#endif
