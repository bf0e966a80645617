/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What each key does to top's state. */
#ifndef CLI_TOP_KEYS_H
#define CLI_TOP_KEYS_H

#include "cli/top/state.h"

/* The keys, as the help pane lists them. */
extern const char keys_help[];

/* Takes a key of cli/top/terminal.h. Returns false for one that quits. */
bool keys_press(struct top_state *state, int key);

#endif
