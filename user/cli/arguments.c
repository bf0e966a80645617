// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/arguments.h"

#include <ctype.h>
#include <string.h>

#include "cli/value.h"

/* What may follow a command's name. */
enum shape {
	NOTHING,
	DURATION,
	INTERVAL,
	INTERVAL_AND_COUNT,
	WORDS,
};

static const struct {
	const char *name;
	enum shape shape;
} commands[] = {
	[COMMAND_TABLE] = { NULL, INTERVAL_AND_COUNT },
	[COMMAND_HIST] = { "hist", DURATION },
	[COMMAND_EVENTS] = { "events", DURATION },
	[COMMAND_TOP] = { "top", INTERVAL },
	[COMMAND_PORTS] = { "ports", INTERVAL_AND_COUNT },
	[COMMAND_QPS] = { "qps", NOTHING },
	[COMMAND_TOPO] = { "topo", NOTHING },
	[COMMAND_SERVE] = { "serve", INTERVAL },
	[COMMAND_DOCTOR] = { "doctor", NOTHING },
	[COMMAND_RECORD] = { "record", WORDS },
	[COMMAND_REPORT] = { "report", WORDS },
};

static int parse_command(enum command *command, const char *word)
{
	for (*command = COMMAND_TABLE + 1; *command < ARRAY_SIZE(commands); (*command)++)
		if (!strcasecmp(word, commands[*command].name))
			return 0;
	return usage_error(
		"no command '%s'; choose from top, hist, events, record, report, ports, qps, topo, serve, doctor, or none for the table",
		word);
}

bool arguments_have_command(int count, char *const *words)
{
	return count > 1 && !strcasecmp(words[0], commands[COMMAND_RECORD].name);
}

int arguments_parse(struct options *options, int count, char **words)
{
	int used = 0, err = 0;
	enum shape shape;

	if (count && isalpha((unsigned char)words[0][0]))
		err = parse_command(&options->command, words[used++]);
	if (err)
		return err;
	shape = commands[options->command].shape;
	/* With the NULL that ends them. */
	if (shape == WORDS)
		memmove(words, words + 1, count * sizeof(*words));
	if (shape == WORDS || used == count)
		return 0;
	if (shape == DURATION)
		err = value_seconds("the duration", words[used++], &options->duration_ns);
	else if (options->command == COMMAND_PORTS)
		err = value_brief_seconds("the interval", words[used++], &options->interval_ns);
	else if (shape != NOTHING)
		err = value_seconds("the interval", words[used++], &options->interval_ns);
	if (!err && used < count && shape == INTERVAL_AND_COUNT) {
		if (!value_number(words[used], UINT64_MAX, &options->count))
			return usage_error("the count '%s' is not a whole number from 1 up",
					   words[used]);
		used++;
	}
	if (!err && used < count)
		return usage_error("unexpected argument '%s'; see rdmasnoop -h", words[used]);
	return err;
}
