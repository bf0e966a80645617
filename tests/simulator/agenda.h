/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The simulated clock, and what is due to happen. */
#ifndef SIMULATOR_AGENDA_H
#define SIMULATOR_AGENDA_H

#include <stdbool.h>

/* Of a small packet across the fabric, and of a proxy thread's answer to a CQE. */
#define LATENCY_SECONDS 5e-6

typedef void (*action)(void *subject);

/* In seconds. */
extern double now;

void agenda_at(double time, action act, void *subject);
/* After LATENCY_SECONDS. Most events are of this kind, and they need no sorting. */
void agenda_soon(action act, void *subject);
/* Returns false if nothing is left to happen. */
bool agenda_run_next(void);

#endif
