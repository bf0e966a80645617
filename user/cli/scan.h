/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Splits a command line into the command, options and arguments. It checks and prints nothing. */
#ifndef CLI_SCAN_H
#define CLI_SCAN_H

#include "cli/option_table.h"

struct scanned_option {
	const struct option_spec *option; /* NULL if it is unknown, or its value is missing */
	char *value;
	bool lacks_value;
	char letter;	  /* of an unknown short option */
	const char *word; /* of any other that is wrong */
};

/* The caller frees both arrays. */
struct command_line {
	enum command command;
	struct scanned_option *options;
	int option_count;
	char **words; /* the arguments after the command's name; NULL ends them */
	int word_count;
};

struct command_line scan_command_line(int argc, char **argv);
/* The command of this name, in any letter case, or else COMMAND_TABLE. */
enum command scan_command(const char *name);

#endif
