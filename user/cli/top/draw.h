/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Draws top's state on the screen. */
#ifndef CLI_TOP_DRAW_H
#define CLI_TOP_DRAW_H

#include "cli/top/state.h"

void draw_screen(struct top_state *state);

#endif
