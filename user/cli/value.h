/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Parsers for the values of options, which take numbers, times and names as people type them. */
#ifndef CLI_VALUE_H
#define CLI_VALUE_H

#include <errno.h>

#include "cli/options.h"
#include "util/util.h"

#define usage_error(...) (log_line(__VA_ARGS__), -EINVAL)

#define MIN_SECONDS 0.01
#define KEYWORDS_SIZE 256

struct option_spec;

/* One use of an option. */
struct value {
	struct options *options;
	const struct option_spec *option;
	void *member; /* the one that the option sets */
	char *text;   /* a parser may change it, and may keep a pointer into it */
};

/* Returns -EINVAL, having said why in one line, for a usage error. */
typedef int value_parser(const struct value *value);

/* These suit any option, and set a bool, a char *, a uint32_t, nanoseconds and an enum. */
value_parser parse_switch, parse_text, parse_number, parse_seconds, parse_keyword;
value_parser parse_pids, parse_device, parse_container, parse_pod, parse_job, parse_cgroup,
	parse_state, parse_keys, parse_column, parse_counters, parse_truth, parse_listen,
	parse_user, parse_percent;

/* Decimal or 0x, from 1 to `max`. A leading zero does not make it octal. Prints no error. */
bool value_number(const char *text, uint64_t max, uint64_t *number);
/* With a unit or without. `what` names it in the error. */
int value_seconds(const char *what, char *text, double min, uint64_t *ns);
/* Lists the option's keywords that the command takes, with commas. Returns `text`. */
const char *value_keywords(char text[KEYWORDS_SIZE], const struct option_spec *option,
			   enum command command);

#endif
