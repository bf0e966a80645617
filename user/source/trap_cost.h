/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a probe costs here. It differs tenfold between hosts, so it is measured, on ourselves. */
#ifndef SOURCE_TRAP_COST_H
#define SOURCE_TRAP_COST_H

#include "source/uprobe.h"

double trap_cost_ns(struct uprobes *uprobes);

#endif
