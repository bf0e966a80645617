/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The commands, as commands.def lists them. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/options.h"
#include "view/legend.h"

/* Each explains its own failure and returns a negative errno, or else returns the exit status. */
#define COMMAND(id, function, ...) int function(const struct options *options, struct view *view);
#include "cli/commands.def"
#undef COMMAND

/* What may follow a command's name, besides options. */
enum arguments {
	ARGS_NONE,
	ARGS_DURATION,
	ARGS_INTERVAL,
	ARGS_INTERVAL_COUNT,
	ARGS_FILES,
	ARGS_DURATION_OR_FILES,
	ARGS_COMMAND_NAME,
	ARGS_CMD, /* another program's command line, at which our options end */
};

struct command_spec {
	int (*run)(const struct options *options, struct view *view);
	const char *name; /* empty for the default command; NULL if only an option selects it */
	enum arguments arguments;
	enum port_wants ports;	   /* which port counters it reads, unless options change that */
	uint64_t health_period_ns; /* see struct port_settings */
	const char *only_format;   /* why it refuses other formats, if it has just one */
	const char *summary;	   /* NULL hides the command */
	const char *description;
	const char *examples;
	unsigned int legend; /* the `enum legend_table` of its text, if it has one */
};

extern const struct command_spec commands[COMMAND_COUNT];

#endif
