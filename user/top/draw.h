/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Putting the board on the screen. */
#ifndef TOP_DRAW_H
#define TOP_DRAW_H

#include "top/board.h"

void draw_board(struct board *board);

#endif
