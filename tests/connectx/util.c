// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The clock, the model's log on standard output, and allocation that cannot fail. */
#include <err.h>
#include <stdarg.h>
#include <time.h>

#include "util.h"

u64 now_ns(void)
{
	static u64 start;
	struct timespec time;
	u64 ns;

	clock_gettime(CLOCK_MONOTONIC, &time);
	ns = time.tv_sec * SECOND + time.tv_nsec;
	if (!start)
		start = ns - 1;
	return ns - start;
}

u64 clock_ticks(void)
{
	return now_ns() / MICROSECOND * CLOCK_KHZ / 1000;
}

void note(const char *format, ...)
{
	va_list arguments;

	printf("%.6f ", (double)now_ns() / SECOND);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	putchar('\n');
	fflush(stdout);
}

void *zalloc(size_t size)
{
	return memset(resize(NULL, size), 0, size);
}

void *resize(void *memory, size_t size)
{
	memory = realloc(memory, size ?: 1);
	if (!memory)
		err(1, "allocating %zu bytes", size);
	return memory;
}

FILE *create_file(const char *name)
{
	FILE *file = fopen(name, "w");

	if (!file)
		err(1, "%s", name);
	return file;
}
