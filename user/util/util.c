// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/util.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/text.h"

#define OFFSET_TRIES 3

bool log_verbose;
void (*log_diversion)(const char *line);

void log_line(const char *format, ...)
{
	char line[1024], safe[TEXT_ESCAPED_SIZE(sizeof(line))];
	int saved = errno;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	text_escape(safe, sizeof(safe), line, TEXT_TERMINAL);
	if (log_diversion)
		log_diversion(line);
	else
		fprintf(stderr, "rdmasnoop: %s\n", safe);
	errno = saved;
}

void *must_have(void *allocated)
{
	if (!allocated) {
		log_line("out of memory");
		abort();
	}
	return allocated;
}

void *must_alloc(size_t size)
{
	return must_have(calloc(1, size ?: 1));
}

void *must_copy(const void *data, size_t size)
{
	return data ? memcpy(must_alloc(size), data, size) : NULL;
}

void *must_resize(void *array, size_t count, size_t size)
{
	return must_have(reallocarray(array, count ?: 1, size));
}

/* Room doubles whenever the count reaches a power of two. */
void *must_grow(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : must_resize(array, 2 * count, size);
}

void string_copy_sized(char *to, size_t size, const char *from)
{
	size_t length = strnlen(from, size - 1);

	memcpy(to, from, length);
	to[length] = '\0';
}

uint64_t clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return ns_of(now);
}

void clock_sleep(uint64_t ns)
{
	struct timespec pause = timespec_of(ns);

	nanosleep(&pause, NULL);
}

/* The wall clock less the monotonic one, if that is held. NTP slews the two alike. */
static uint64_t wall_offset_ns;
static bool wall_is_held;

static uint64_t system_wall_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return ns_of(now);
}

struct timespec clock_wall(void)
{
	return timespec_of(wall_is_held ? clock_ns() + wall_offset_ns : system_wall_ns());
}

/* The quickest of a few tries, since one may be preempted between the two clocks. */
static uint64_t measure_wall_offset(void)
{
	uint64_t offset_ns = 0, quickest_ns = UINT64_MAX;

	for (int i = 0; i < OFFSET_TRIES; i++) {
		uint64_t before_ns = clock_ns(), wall_ns = system_wall_ns();
		uint64_t taken_ns = clock_ns() - before_ns;

		if (taken_ns < quickest_ns) {
			quickest_ns = taken_ns;
			offset_ns = wall_ns - before_ns - taken_ns / 2;
		}
	}
	return offset_ns;
}

void clock_hold_wall(void)
{
	wall_offset_ns = measure_wall_offset();
	wall_is_held = true;
}

double clock_wall_step_seconds(void)
{
	return wall_is_held ?
		       (double)(int64_t)(measure_wall_offset() - wall_offset_ns) / NS_PER_SECOND :
		       0;
}

struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND) };
}

uint64_t ns_of(struct timespec time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}
