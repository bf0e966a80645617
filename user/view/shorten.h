/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Shortens names where they agree, so that they still differ. A '+' stands for what is missing. */
#ifndef VIEW_SHORTEN_H
#define VIEW_SHORTEN_H

#include <stdbool.h>
#include <stddef.h>

/* A name that is escaped for the terminal. */
struct long_name {
	const char *text;
	/* A flag for each byte and for the terminating zero: another name first differs there. */
	bool *differs;
};

/* Sets the flags, which must be clear. It reorders the array. */
void shorten_compare(struct long_name *names, size_t count);

/*
 * Writes at most `width` columns to `to`, which needs the room of the whole name. What room is left
 * goes to the name's end if `keep_end`, and else to its start. `differs` may be NULL.
 */
void shorten_name(char *to, struct long_name name, int width, bool keep_end);

#endif
