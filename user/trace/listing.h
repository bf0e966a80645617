/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The QPs that exist now, with no counts and no probes. */
#ifndef TRACE_LISTING_H
#define TRACE_LISTING_H

#include "trace/tracer.h"

/* Works without privilege, but only root learns every peer's address. Explains its failures. */
int listing_take(struct snapshot *snapshot, const struct trace_settings *settings);

#endif
