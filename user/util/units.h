/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Formats numbers for people to read, with three digits and a unit. */
#ifndef UTIL_UNITS_H
#define UTIL_UNITS_H

#include <stdbool.h>
#include <time.h>

#define UNITS_SIZE 32

/* Each returns `text`. Nothing above zero is ever written as 0. */
const char *units_count(char text[UNITS_SIZE], double count);		    /* 22.0k */
const char *units_bit_rate(char text[UNITS_SIZE], double bytes_per_second); /* 92.4Gb/s */
const char *units_size(char text[UNITS_SIZE], double bytes);		    /* 512KiB */
const char *units_time(char text[UNITS_SIZE], double seconds);		    /* 1.25ms */

/* The local time of day, as 16:22:08 or 16:22:08.250. Returns `text`. */
const char *units_clock(char text[UNITS_SIZE], struct timespec time, bool milliseconds);

#endif
