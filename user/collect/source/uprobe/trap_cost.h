/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a probe costs here. It differs tenfold between hosts, so it is measured, on ourselves. */
#ifndef COLLECT_SOURCE_UPROBE_TRAP_COST_H
#define COLLECT_SOURCE_UPROBE_TRAP_COST_H

#include "collect/source/uprobe/attach.h"

double trap_cost_ns(struct uprobes *uprobes);

#endif
