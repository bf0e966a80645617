/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The few things that every module needs: messages, memory and the clock. */
#ifndef UTIL_UTIL_H
#define UTIL_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Numbers that are not known are UNKNOWN; texts are empty or NULL. */
#define UNKNOWN (-1)

#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL

extern bool log_verbose;
/* If set, it gets each line, not yet escaped, in place of standard error. */
extern void (*log_diversion)(const char *line);

/* One line on standard error. Whatever is not printable in it is escaped. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define log_debug(...) (log_verbose ? log_line(__VA_ARGS__) : (void)0)

/*
 * These abort when memory runs out. Every use is bounded, and the kernel detaches everything
 * when the tool dies, so there is nothing better to do.
 */
void *must_have(void *allocated);
void *must_alloc(size_t size);
/* NULL if `data` is. */
void *must_copy(const void *data, size_t size);
void *must_resize(void *array, size_t count, size_t size);
/* Makes room for one more in an array of `count` items, which only this has ever sized. */
void *must_grow(void *array, size_t count, size_t size);

/* Copies as much of `from` as fits into the array `to`. `from` need not be terminated then. */
#define string_copy(to, from) string_copy_sized(to, sizeof(to), from)
void string_copy_sized(char *to, size_t size, const char *from);

/* The monotonic clock, which is also BPF's. */
uint64_t clock_ns(void);
void clock_sleep(uint64_t ns);
struct timespec clock_wall(void);
/* From now on clock_wall() follows the monotonic clock, and so ignores steps of the system's. */
void clock_hold_wall(void);
/* How far the system's wall clock is ahead of clock_wall(). */
double clock_wall_step_seconds(void);
struct timespec timespec_of(uint64_t ns);
uint64_t ns_of(struct timespec time);

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
