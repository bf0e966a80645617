// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/value.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MIN_SECONDS 0.01
#define MIN_BRIEF_SECONDS 0.001
#define MAX_SECONDS 1e9

bool value_number(const char *text, uint64_t most, uint64_t *number)
{
	char *end;

	text += strspn(text, BLANKS);
	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return !errno && !end[strspn(end, BLANKS)] && *number >= 1 && *number <= most;
}

int value_limit(uint32_t *limit, const char *option, const char *text, uint32_t most)
{
	uint64_t number;

	if (!value_number(text, most, &number))
		return usage_error("%s '%s' is not a number from 1 to %u", option, text, most);
	*limit = number;
	return 0;
}

static int parse_seconds(const char *what, const char *text, double least, uint64_t *ns)
{
	static const struct {
		const char *suffix;
		double seconds;
	} units[] = { { "", 1 }, { "s", 1 }, { "ms", 0.001 }, { "m", 60 }, { "h", 3600 } };
	char *end;
	double value = strtod(text, &end);
	size_t length = strcspn(end, BLANKS);

	for (size_t i = 0; i < ARRAY_SIZE(units) && !end[length + strspn(end + length, BLANKS)];
	     i++) {
		double seconds = value * units[i].seconds;

		if (length == strlen(units[i].suffix) &&
		    !strncasecmp(end, units[i].suffix, length) && seconds >= least &&
		    seconds <= MAX_SECONDS) {
			*ns = (uint64_t)(seconds * NS_PER_SECOND + 0.5);
			return 0;
		}
	}
	return usage_error("%s '%s' is not a number of seconds from %g up, such as 2 or 0.5", what,
			   text, least);
}

int value_seconds(const char *what, const char *text, uint64_t *ns)
{
	return parse_seconds(what, text, MIN_SECONDS, ns);
}

int value_brief_seconds(const char *what, const char *text, uint64_t *ns)
{
	return parse_seconds(what, text, MIN_BRIEF_SECONDS, ns);
}

int value_find_name(const char *const *names, size_t count, const char *text)
{
	for (size_t i = 0; i < count; i++)
		if (!strcasecmp(text, names[i]))
			return (int)i;
	return -ENOENT;
}

char *value_trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, BLANKS);
}
