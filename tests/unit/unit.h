/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* cmocka, with the headers that it needs before it. */
#ifndef UNIT_H
#define UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

static inline bool contains(const char *text, const char *part)
{
	if (!strstr(text, part))
		print_error("'%s' is not in:\n%s\n", part, text);
	return strstr(text, part);
}

#define assert_reasons(actual, expected) assert_true((actual) == (expected))

#define assert_contains(text, part) (contains(text, part) ? (void)0 : fail())

#endif
