/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What each key does to the board. */
#ifndef TOP_KEYS_H
#define TOP_KEYS_H

#include "top/board.h"

/* The same, for the user. */
extern const char keys_help[];

/* Takes a key of top/terminal.h. Returns false for one that quits. */
bool keys_press(struct board *board, int key);

#endif
