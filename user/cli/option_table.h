/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The table of options, which drives parsing, the checks, help and completion. */
#ifndef CLI_OPTION_TABLE_H
#define CLI_OPTION_TABLE_H

#include "cli/value.h"

#define MAX_QUERIES 100000
/* struct options has a bit for each. */
#define MAX_OPTIONS 64
#define MAX_KEYWORDS 20

/* A set of commands has this bit for each. */
#define FOR(command) (1U << (command))

/* An option's help and its default, where some commands have their own. */
struct option_text {
	unsigned int commands;
	const char *help;
	const char *preset; /* the default, as a user would type it */
};

struct option_spec {
	const char *name; /* NULL ends the table */
	char letter;
	unsigned int commands; /* those that take it, and list it in their help */
	/* As help shows it; NULL for a switch. Completion goes by it too: see completion.bash. */
	const char *value_name;
	const char *help;
	value_parser *parse;
	size_t member; /* the offset in struct options of what it sets */
	const char *preset;
	struct option_text except[4];
	/* If the value sets an enum, these are in the enum's order. */
	const char *keywords[MAX_KEYWORDS + 1];
	/* The commands that take each keyword. Zero stands for all that take the option. */
	unsigned int keyword_commands[MAX_KEYWORDS];
	unsigned int ignored_by; /* commands that accept it too, but have no use for it */
	uint32_t max;		 /* for parse_number() */
	const char *implied;	 /* the value that it stands for if it is given none */
	const char *hint;	 /* the fix, if a command refuses it */
	const char *heading;	 /* of the part of the help that starts here */
};

extern const struct option_spec option_table[];

/* The entry of this name, which must exist. */
const struct option_spec *option_named(const char *name);
struct option_text option_text(const struct option_spec *option, enum command command);
/* Whether the user gave an option that sets this member of `options`. */
bool option_is_given(const struct options *options, const void *member);

static inline uint64_t option_bit(const struct option_spec *option)
{
	return 1ULL << (option - option_table);
}

static inline bool option_has_keyword(const struct option_spec *option, size_t index,
				      enum command command)
{
	return !option->keyword_commands[index] || option->keyword_commands[index] & FOR(command);
}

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
