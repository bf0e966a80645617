/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The clock, the model's log, and allocation that cannot fail. */
#ifndef CONNECTX_UTIL_H
#define CONNECTX_UTIL_H

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "ifc.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MICROSECOND 1000ULL
#define MILLISECOND 1000000ULL
#define SECOND 1000000000ULL
#define NEVER UINT64_MAX
#define CLOCK_KHZ 156250

/* Since the model started. It is never 0. */
u64 now_ns(void);
/* The same time, as the card's free-running counter gives it. */
u64 clock_ticks(void);
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *zalloc(size_t size) __attribute__((returns_nonnull));
void *resize(void *memory, size_t size) __attribute__((returns_nonnull));
FILE *create_file(const char *name);

#endif
