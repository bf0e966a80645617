// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/trace_start.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "recording/chrome_clock.h"

#define BLANKS " \t\r\n"
/* The years 2001 and 2128, as seconds since 1970. */
#define MIN_DATE 1e9
#define MAX_DATE 5e9

/* `text` follows the seconds. */
static const char *read_fraction(const char *text, int64_t *ns)
{
	int64_t unit = NS_PER_SECOND;

	if (*text == '.' || *text == ',')
		for (text++; isdigit((unsigned char)*text); text++)
			*ns += (*text - '0') * (unit /= 10);
	return text + strspn(text, BLANKS);
}

static bool is_over(const char *text)
{
	return text && !text[strspn(text, BLANKS)];
}

/* Without a zone it is local time, as `report` prints it. */
static bool read_date(const char *text, int64_t *ns)
{
	struct tm date = { .tm_isdst = -1 }, zone = {};
	time_t seconds;
	int day;

	text = strptime(text, "%Y-%m-%d", &date);
	text = text && strspn(text, "Tt ") ? strptime(text + 1, "%H:%M:%S", &date) : NULL;
	if (!text)
		return false;
	text = read_fraction(text, ns);
	day = date.tm_mday;
	if (is_over(text))
		seconds = mktime(&date);
	else if (is_over(strptime(text, "%z", &zone)) || !strcasecmp(text, "z") ||
		 !strcasecmp(text, "UTC"))
		seconds = timegm(&date) - zone.tm_gmtoff;
	else
		return false;
	if (date.tm_mday != day || seconds < (time_t)MIN_DATE || seconds >= (time_t)MAX_DATE)
		return false;
	*ns += seconds * (int64_t)NS_PER_SECOND;
	return true;
}

/* Its size tells seconds from milliseconds, microseconds and nanoseconds. */
static bool read_epoch(const char *text, int64_t *ns)
{
	char *end;
	long double number = strtold(text + (text[0] == '@'), &end);

	for (int unit = 0; is_over(end) && unit < 4; unit++) {
		if (number >= MIN_DATE && number < MAX_DATE) {
			*ns = llroundl(number * NS_PER_SECOND);
			return true;
		}
		number /= 1000;
	}
	return false;
}

static bool is_offset(const char *text)
{
	char *unit;
	double number = strtod(text, &unit);

	return unit != text && fabs(number) < MIN_DATE && !unit[strspn(unit, "smhSMH" BLANKS)];
}

static int read_offset(char *text, int64_t *ns)
{
	bool is_negative = text[0] == '-';
	uint64_t distance = 0;
	int err = value_seconds("--trace-start", text + is_negative, 0, &distance);

	*ns = is_negative ? -(int64_t)distance : (int64_t)distance;
	return err;
}

int parse_trace_start(const struct value *value)
{
	char *text = value->text + strspn(value->text, BLANKS);
	struct trace_start *start = value->member;

	start->kind = is_offset(text) ? START_SINCE_RECORDING : START_SINCE_1970;
	start->ns = 0;
	if (start->kind == START_SINCE_RECORDING)
		return read_offset(text, &start->ns);
	if (read_epoch(text, &start->ns) || read_date(text, &start->ns))
		return 0;
	return usage_error(
		"--trace-start '%s' is not a time; write 1767225600.25 (time.time()), 2026-01-01T00:00:00.25Z, or +2.5 for seconds into the recording",
		text);
}
