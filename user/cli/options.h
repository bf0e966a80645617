/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the command line asks for, once it has been parsed and checked. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/serve/server.h"
#include "collect/collect.h"
#include "recording/chrome_clock.h"
#include "view/view.h"

enum command {
#define COMMAND(id, ...) COMMAND_##id,
#include "cli/commands.def"
#undef COMMAND
	COMMAND_COUNT,
};

/* What `report` prints. */
enum show {
	SHOW_TOTALS,
	SHOW_INTERVALS,
	SHOW_HIST,
	SHOW_EVENTS,
	SHOW_MATRIX,
	SHOW_SUMMARY,
};

/* option_table.c says which option sets which member. */
struct options {
	enum command command;
	enum command help_topic;
	char **words;	/* the arguments after the command's name; NULL ends them */
	uint64_t given; /* a bit for each entry of the option table that the user gave */

	struct trace_settings trace;
	struct grouping by;
	enum format format;
	enum table_view table_view;
	enum measure measure;
	enum column sort;
	bool all;
	bool failed;
	bool ucx;
	bool verbose;
	bool wants_help;
	bool wants_version;
	uint64_t interval_ns;
	uint64_t duration_ns; /* zero: no limit */
	uint64_t count;	      /* of intervals; zero: no limit */
	uint32_t max_queries; /* zero: the host's limit */
	const char *ready_file;
	const char *nvlink_file;

	/* For `qps`. */
	const char *state;
	uint32_t awaited_qps;

	/* For `record` and `report`. */
	const char *output;
	const char *user;
	bool overwrites;
	bool as_sudo_user;
	bool allows_untraced;
	enum show show;
	const char *merge;
	struct trace_start trace_start;
	bool has_files; /* for `why` */

	/* For `serve`. */
	struct listen_address listen;
	uint32_t max_owners;
	uint64_t expire_ns;
};

/* Returns -EINVAL, having said why in one line, for a usage error. Free the options either way. */
int options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);

/* Whether `record` has a CMD to run. This holds after a usage error too. */
static inline bool options_wrap_command(const struct options *options)
{
	return options->command == COMMAND_RECORD && options->words[0];
}

#endif
