// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/units.h"

#include <stdint.h>
#include <stdio.h>

#include "util/text.h"
#include "util/util.h"

static const char *scale(char *text, double value, double step, const char *const *prefixes,
			 const char *unit)
{
	bool unscaled = value < step - 0.5;
	int decimals;

	while (value >= step - 0.5 && prefixes[1]) {
		value /= step;
		prefixes++;
	}
	if (value > 0 && value < 0.01)
		value = 0.01;
	decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
	/* Sizes are often powers of two, which read best bare. */
	if ((unscaled || step == 1024) && value == (double)(uint64_t)value)
		decimals = 0;
	snprintf(text, UNITS_SIZE, "%.*f%s%s", decimals, value, *prefixes, unit);
	return text;
}

static const char *const decimal[] = { "", "k", "M", "G", "T", "P", "E", NULL };
static const char *const binary[] = { "", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei", NULL };

const char *units_count(char text[UNITS_SIZE], double count)
{
	return scale(text, count, 1000, decimal, "");
}

const char *units_bit_rate(char text[UNITS_SIZE], double bytes_per_second)
{
	return scale(text, bytes_per_second * 8, 1000, decimal, bytes_per_second > 0 ? "b/s" : "");
}

const char *units_size(char text[UNITS_SIZE], double bytes)
{
	return scale(text, bytes, 1024, binary, "B");
}

const char *units_time(char text[UNITS_SIZE], double seconds)
{
	static const char *const small[] = { "n", "u", "m", NULL };
	static const char *const whole[] = { "", NULL };

	if (seconds > 0 && seconds < 0.9995)
		return scale(text, seconds * 1e9, 1000, small, "s");
	if (seconds < 600)
		return scale(text, seconds, 1000, whole, seconds > 0 ? "s" : "");
	return seconds < 36000 ? scale(text, seconds / 60, 1000, whole, "m") :
				 scale(text, seconds / 3600, 1000, whole, "h");
}

const char *units_clock(char text[UNITS_SIZE], struct timespec time, bool milliseconds)
{
	struct tm local;

	localtime_r(&time.tv_sec, &local);
	strftime(text, UNITS_SIZE, "%T", &local);
	if (milliseconds)
		text_append(text, UNITS_SIZE, ".%03ld", time.tv_nsec / (long)NS_PER_MS);
	return text;
}
