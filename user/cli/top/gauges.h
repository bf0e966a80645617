/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The ports at the top of the screen, with their bars and sparklines. */
#ifndef CLI_TOP_GAUGES_H
#define CLI_TOP_GAUGES_H

#include "cli/top/state.h"
#include "cli/top/terminal.h"

/* Draws from line `y`, in at most `room` lines. Returns the line after its last. */
int gauges_draw(const struct top_state *state, const struct screen *screen, int y, int room);

#endif
