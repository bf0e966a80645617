/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finding the QPs that no event announced: those older than the tool, or whose event was lost. */
#ifndef QP_DISCOVER_H
#define QP_DISCOVER_H

#include "qp/control.h"

/* `control` may be one that was never started; QPs are then only listed. */
int discover_all(struct registry *registry, struct control *control);

/*
 * Without kernel types, only the connection manager knows a QP's addresses, and only of the QPs
 * that it connected. Asks it, if any QP has changed.
 */
void discover_addresses(struct registry *registry);

#endif
