// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Splits a command line into the command, options and arguments. It checks and prints nothing. */
#include "cli/option_table.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "cli/commands.h"
#include "util/text.h"

/* What getopt_long() returns for an argument, when the letters start with "-". */
#define NOT_AN_OPTION 1

static int code_of(const struct option_spec *option)
{
	return option->letter ?: UCHAR_MAX + 1 + (int)(option - option_table);
}

static void describe_options(struct option *names, char *letters, size_t size)
{
	for (const struct option_spec *option = option_table; option->name; option++) {
		int kind = !option->value_name ? no_argument :
			   option->implied     ? optional_argument :
						 required_argument;

		*names++ = (struct option){ option->name, kind, NULL, code_of(option) };
		if (option->letter)
			text_append(letters, size, "%c%s", option->letter,
				    kind == required_argument ? ":" : "");
	}
}

static struct scanned_option identify(int code, const char *word)
{
	for (const struct option_spec *option = option_table; option->name; option++)
		if (code_of(option) == code)
			return (struct scanned_option){ .option = option, .value = optarg };
	return (struct scanned_option){ .lacks_value = code == ':',
					.letter = (char)(text_after(word, "--") ? 0 : optopt),
					.word = word };
}

enum command scan_command(const char *name)
{
	for (enum command command = 0; command < COMMAND_COUNT; command++)
		if (commands[command].name && !strcasecmp(name, commands[command].name))
			return command;
	return COMMAND_TABLE;
}

static void add_word(struct command_line *line, char *word)
{
	if (line->command == COMMAND_TABLE && !line->word_count &&
	    scan_command(word) != COMMAND_TABLE)
		line->command = scan_command(word);
	else
		line->words[line->word_count++] = word;
}

struct command_line scan_command_line(int argc, char **argv)
{
	struct command_line line = { .words = must_alloc((argc + 1) * sizeof(char *)) };
	struct option names[MAX_OPTIONS] = {};
	char letters[2 * MAX_OPTIONS + 2] = "-:";
	int code;

	describe_options(names, letters, sizeof(letters));
	optind = 0;
	while (!(commands[line.command].arguments == ARGS_CMD && line.word_count) &&
	       (code = getopt_long(argc, argv, letters, names, NULL)) != -1) {
		if (code == NOT_AN_OPTION) {
			add_word(&line, optarg);
			continue;
		}
		line.options = must_grow(line.options, line.option_count, sizeof(*line.options));
		line.options[line.option_count++] = identify(code, argv[optind - 1]);
	}
	while (optind < argc)
		add_word(&line, argv[optind++]);
	return line;
}
