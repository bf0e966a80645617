/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Numbers, times and keywords, as people type them. Those that return an int say what is wrong. */
#ifndef CLI_VALUE_H
#define CLI_VALUE_H

#include <errno.h>

#include "util/util.h"

#define BLANKS " \t\r\n"

#define usage_error(...) (log_line(__VA_ARGS__), -EINVAL)

/* Decimal or 0x, from 1 to `most`. A leading zero does not make it octal. */
bool value_number(const char *text, uint64_t most, uint64_t *number);
int value_limit(uint32_t *limit, const char *option, const char *text, uint32_t most);
int value_seconds(const char *what, const char *text, uint64_t *ns);
/* Down to a millisecond. */
int value_brief_seconds(const char *what, const char *text, uint64_t *ns);
/* The index of the name that `text` spells, in any letter case, or -ENOENT. Says nothing. */
int value_find_name(const char *const *names, size_t count, const char *text);
/* Cuts the blanks off both ends. */
char *value_trim(char *text);

#endif
