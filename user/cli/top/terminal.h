/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The screen and the keyboard, through ncurses. There is only one, so the state is the file's. */
#ifndef CLI_TOP_TERMINAL_H
#define CLI_TOP_TERMINAL_H

#include <stdbool.h>
#include <stdint.h>

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_HEADING,
	STYLE_CURSOR,
	STYLE_TX,
	STYLE_RX,
	STYLE_WARNING,
	STYLE_ALARM,
	STYLES,
};

#define ESCAPE 0x1b

struct screen {
	int height;
	int width;
	bool has_blocks; /* it shows UTF-8 */
};

/* Explains its failure. From then on, any signal that kills us restores the terminal first. */
int terminal_open(void);
void terminal_close(void);

/* A byte or one of ncurses's KEY_ codes, or else a negative number: it does not wait. */
int terminal_key(void);

/* Starts an empty picture, of the size that the terminal now has. */
struct screen terminal_begin(void);
/* Takes text that is escaped for the terminal, and cuts it at the edge. Returns where it ends. */
int terminal_put(int y, int x, enum style style, const char *text);
/* The same from the left edge, and styled to the right one. */
void terminal_put_line(int y, enum style style, const char *text);
void terminal_show(void);

/* Does nothing unless it is a terminal. */
void messages_hold(void);
/* Prints what was held. It is safe in a signal handler. */
void messages_release(void);

/* The latest line, not escaped; or the empty text. It lasts until the next call. */
const char *messages_latest(uint64_t max_age_ns);

#endif
