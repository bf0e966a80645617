/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The filters, on what was recorded. */
#ifndef REPLAY_SIEVE_H
#define REPLAY_SIEVE_H

#include "model/frame.h"
#include "qp/filter.h"

/* Starts as zeros, but for the filter. */
struct sieve {
	const struct filter *filter;
	struct index admitted; /* the processes whose origins pass */
	size_t unknown;	       /* those whose origins do not tell */
	bool has_matched;
};

/* Drops what does not match. `command` is the pid that all the file's processes descend from. */
void sieve_apply(struct sieve *sieve, struct frame *frame, int64_t command);
/* Says what the filters could not find. */
void sieve_explain(const struct sieve *sieve);
void sieve_clear(struct sieve *sieve);

#endif
