/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The QPs that exist now, with no counts and no probes. */
#ifndef TRACE_LISTING_H
#define TRACE_LISTING_H

#include "trace/tracer.h"

struct listing;

/* Works without privilege, but only root learns every peer's address. Explains its failures. */
int listing_open(struct listing **listing, const struct trace_settings *settings);
/* Takes NULL. */
void listing_close(struct listing *listing);

/*
 * Waits for the limit on firmware commands until the deadline. With zero for that, it does one
 * report's share of the work. One that fails midway has said so, and leaves the rows that it found.
 */
int listing_take(struct listing *listing, struct snapshot *snapshot, uint64_t deadline_ns);
/* When the next is due, for those who repeat it. */
uint64_t listing_next_ns(const struct listing *listing);
/* Whether all the processes of -p have. */
bool listing_has_ended(struct listing *listing);

#endif
