/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Pointing out the processes that send through a NIC on a NUMA node where they may not run. */
#ifndef CLI_TOP_REMARKS_H
#define CLI_TOP_REMARKS_H

#include "collect/collect.h"

/* Writes a line for each of the first few. With no counts, holding a connected QP is sending. */
void remarks_on_numa(char *text, size_t size, const struct affinity *affinity,
		     const struct snapshot *interval);

#endif
