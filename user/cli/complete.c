// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * rdmasnoop __complete rdmasnoop WORD..., which scripts/package/completion.bash runs.
 *
 * The first line says what kind of word the last WORD is: the name that help gives an option's
 * value, FILE, "CMD N" if another program's command line starts at word N, or nothing.
 * The candidates that the tables have for it follow, one on each line.
 */
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/option_table.h"
#include "cli/run.h"

static void offer_value(FILE *out, const struct option_spec *option, enum command command)
{
	fprintf(out, "%s\n", option->value_name);
	for (size_t i = 0; option->keywords[i]; i++)
		if (option_has_keyword(option, i, command))
			fprintf(out, "%s\n", option->keywords[i]);
}

static void offer_options(FILE *out, enum command command)
{
	fputc('\n', out);
	for (const struct option_spec *option = option_table; option->name; option++)
		if (option->commands & FOR(command))
			fprintf(out, "--%s\n", option->name);
}

static void offer_commands(FILE *out)
{
	fputc('\n', out);
	for (int i = COMMAND_TABLE + 1; commands[i].summary; i++)
		fprintf(out, "%s\n", commands[i].name);
}

static void offer(FILE *out, const struct command_line *line, int count, char *const *words)
{
	const struct scanned_option *last =
		line->option_count ? &line->options[line->option_count - 1] : NULL;
	enum arguments arguments = commands[line->command].arguments;
	const char *word = words[count - 1];
	bool is_argument = line->word_count && line->words[line->word_count - 1] == word;

	if (last && last->value && last->value + strlen(last->value) == word + strlen(word))
		offer_value(out, last->option, line->command);
	else if (arguments == ARGS_CMD && is_argument && (line->word_count > 1 || word[0] != '-'))
		fprintf(out, "CMD %d\n", count - line->word_count);
	else if (word[0] == '-')
		offer_options(out, line->command);
	else if ((arguments == ARGS_FILES || arguments == ARGS_DURATION_OR_FILES) && is_argument)
		fputs("FILE\n", out);
	/* A word that is neither an argument nor an option is a command's name, typed in full. */
	else if (!is_argument || (line->word_count == 1 && (line->command == COMMAND_TABLE ||
							    arguments == ARGS_COMMAND_NAME)))
		offer_commands(out);
}

int command_complete(const struct options *options, struct view *view)
{
	struct command_line line;
	int count = 0;

	while (options->words[count])
		count++;
	if (count < 2)
		return 0;
	line = scan_command_line(count, options->words);
	offer(view->out, &line, count, options->words);
	free(line.options);
	free(line.words);
	return run_flush(view);
}
