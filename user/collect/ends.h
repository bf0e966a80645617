/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Joins the rows of QPs to their other ends, where those are on this host. */
#ifndef COLLECT_ENDS_H
#define COLLECT_ENDS_H

#include "collect/registry/registry.h"

/*
 * Gives each row its peer's owner, whether or not that is selected, and its `peer_row`. The
 * snapshot's rows must begin with those of QPs, in the registry's order.
 */
void ends_join(const struct registry *registry, struct snapshot *snapshot);

#endif
