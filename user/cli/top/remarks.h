/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Warns of processes that send through a NIC on a NUMA node where they may not run. */
#ifndef CLI_TOP_REMARKS_H
#define CLI_TOP_REMARKS_H

#include "collect/collect.h"

/* Writes a line for each of the first few. If sends are unseen, a QP in RTS counts as sending. */
void remarks_on_numa(char *text, size_t size, const struct affinity *affinity,
		     const struct snapshot *interval);

#endif
