/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The command line. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/serve/listen.h"
#include "collect/collect.h"
#include "view/view.h"

#define MAX_QUERIES 100000

enum command {
	COMMAND_TABLE,
	COMMAND_HIST,
	COMMAND_EVENTS,
	COMMAND_TOP,
	COMMAND_PORTS,
	COMMAND_QPS,
	COMMAND_TOPO,
	COMMAND_SERVE,
	COMMAND_DOCTOR,
	COMMAND_RECORD,
	COMMAND_REPORT,
	COMMAND_HELP,
	COMMAND_VERSION,
};

/* What `report` prints. */
enum show {
	SHOW_DEFAULT,
	SHOW_TOTALS,
	SHOW_INTERVALS,
	SHOW_HIST,
	SHOW_EVENTS,
};

struct options {
	enum command command;
	struct trace_settings trace;
	enum format format;
	struct grouping by;
	enum table_view table_view;
	enum measure measure;
	enum column sort;
	bool all;
	bool failed;
	bool ucx;
	uint64_t interval_ns;
	uint64_t duration_ns; /* zero: no limit */
	uint64_t count;	      /* likewise */
	const char *ready_file;
	const char *state;
	uint32_t awaited_qps;
	const char *nvlink_file;

	/* Of `record` and `report`. */
	char **words; /* the command to run, or the files to read; NULL ends them */
	const char *output;
	bool overwrites;
	const char *user;
	bool as_sudo_user;
	bool allows_untraced;
	enum show show;
	const char *merge;

	/* Which of the options with a default were given. */
	bool has_table_view;
	bool has_format;
	bool has_interval;
	bool has_measure;
	bool has_sort;
	bool has_timeout;
	bool has_serve_option;

	struct listen_address listen;
	uint32_t max_owners;
	uint32_t max_queries; /* zero: the host's limit */
	uint64_t expire_ns;
};

/* Returns -EINVAL, having said why in one line, for a usage error. Free the options either way. */
int options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);
/* Whether there is a command to run. This holds after a usage error too. */
static inline bool options_wrap_command(const struct options *options)
{
	return options->command == COMMAND_RECORD && options->words[0];
}

#endif
