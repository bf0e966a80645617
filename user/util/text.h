/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Escapes untrusted names for output, and measures and compares strings. */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#define TEXT_DIGITS "0123456789"
#define TEXT_ESCAPED_SIZE(size) (4 * (size_t)(size))

/* Each level also escapes what the ones before it do. */
enum text_level {
	TEXT_UTF8,     /* bytes that are not UTF-8 */
	TEXT_PLAIN,    /* control characters, and those that reorder text */
	TEXT_TERMINAL, /* what the locale cannot print */
};

/* Copies `from`, writing each offending byte as \xNN. */
void text_escape(char *to, size_t size, const char *from, enum text_level level);
/* Undoes that for TEXT_UTF8. */
void text_unescape(char *to, size_t size, const char *from);

/* Adds as much as fits to the end of `to`. */
void text_append(char *to, size_t size, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* What follows `prefix` in `text`, or NULL if it does not start so. */
const char *text_after(const char *text, const char *prefix);
/* In any letter case. */
bool text_ends_with(const char *text, const char *suffix);
/* NULL ends the list. */
bool text_is_among(const char *text, const char *const *list);
/* False for NULL and for the empty text. */
bool text_is_made_of(const char *text, const char *characters);

/* These take text that is escaped for the terminal. */
int text_width(const char *text);
/* The length in bytes of the longest start of `text` that fits `columns`. */
size_t text_fit(const char *text, int columns);

#endif
