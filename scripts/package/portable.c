// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The portable program's stand-ins for the functions that glibc added or changed after 2.34, and
 * that it or the libraries linked into it call.
 */
#include <errno.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>

/* rules.mk has the linker send each call of NAME to __wrap_NAME. */
void __wrap_arc4random_buf(void *buffer, size_t size);
uint32_t __wrap_arc4random(void);
double __wrap_hypot(double x, double y);

/* glibc's own also aborts if the kernel has nothing to give. */
void __wrap_arc4random_buf(void *buffer, size_t size)
{
	for (size_t filled = 0; filled < size;) {
		ssize_t count = getrandom((char *)buffer + filled, size - filled, 0);

		if (count > 0)
			filled += count;
		else if (errno != EINTR)
			abort();
	}
}

uint32_t __wrap_arc4random(void)
{
	uint32_t number;

	__wrap_arc4random_buf(&number, sizeof(number));
	return number;
}

/* The squares of doubles cannot overflow a long double. */
double __wrap_hypot(double x, double y)
{
	return (double)sqrtl((long double)x * x + (long double)y * y);
}
