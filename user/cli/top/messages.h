/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Standard error while the screen is up, where anything written to it would spoil the picture. */
#ifndef CLI_TOP_MESSAGES_H
#define CLI_TOP_MESSAGES_H

/* Does nothing unless it is a terminal. */
void messages_hold(void);
/* Prints what was held. It is safe in a signal handler. */
void messages_release(void);

/* The latest line, not escaped; or the empty text. It lasts until the next call. */
const char *messages_latest(void);

#endif
