/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finding the QPs that no event announced: those older than the tool, or whose event was lost. */
#ifndef QP_DISCOVER_H
#define QP_DISCOVER_H

#include "qp/control.h"

/* `control` may be one that was never started; QPs are then only listed. */
int discover_all(struct registry *registry, struct control *control);

/* For each report: what only asking can tell without kernel types, of QPs and of devices. */
void discover_the_rest(struct registry *registry, struct control *control);
/* Once the programs have started: marks the processes that may have DEVX queues unknown to them. */
void discover_devx_doubts(struct registry *registry);

#endif
