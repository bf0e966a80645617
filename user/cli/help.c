// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop [COMMAND] --help, and --version */
#include <string.h>

#include "cli/commands.h"
#include "cli/option_table.h"
#include "cli/run.h"
#include "util/text.h"

#define WIDTH 80
#define SUMMARY_COLUMN 42
#define HELP_COLUMN 27

static const char *const argument_names[] = {
	[ARGS_NONE] = "",
	[ARGS_DURATION] = " [SECONDS]",
	[ARGS_INTERVAL] = " [INTERVAL]",
	[ARGS_INTERVAL_COUNT] = " [INTERVAL [COUNT]]",
	[ARGS_FILES] = " FILE...",
	[ARGS_DURATION_OR_FILES] = " [SECONDS | FILE...]",
	[ARGS_COMMAND_NAME] = " [COMMAND]",
	[ARGS_CMD] = " [CMD ARG...]",
};

/* Wraps `text` between column `indent` and WIDTH. `used` columns of the first line are taken. */
static void print_wrapped(FILE *out, int used, int indent, const char *text)
{
	if (used && used + 2 > indent) {
		fputc('\n', out);
		used = 0;
	}
	for (; *text; used = 0) {
		const char *end = text + strlen(text);

		if (end - text > WIDTH - indent)
			end = memrchr(text, ' ', WIDTH - indent + 1) ?: end;
		fprintf(out, "%*s%.*s\n", indent - used, "", (int)(end - text), text);
		text = end + (*end == ' ');
	}
}

static void print_option(FILE *out, const struct option_spec *option, enum command command)
{
	struct option_text own = option_text(option, command);
	char text[1024], keywords[KEYWORDS_SIZE];
	int used = option->letter ? fprintf(out, "  -%c, --%s", option->letter, option->name) :
				    fprintf(out, "      --%s", option->name);

	if (option->value_name)
		used += fprintf(out, option->implied ? "[=%s]" : " %s", option->value_name);
	string_copy(text, own.help);
	if (option->keywords[0] && !option->implied)
		text_append(text, sizeof(text), ": %s", value_keywords(keywords, option, command));
	if (own.preset)
		text_append(text, sizeof(text), " (default: %s)", own.preset);
	print_wrapped(out, used, HELP_COLUMN, text);
}

static void print_options(FILE *out, enum command command)
{
	const char *heading = NULL;

	for (const struct option_spec *option = option_table; option->name; option++) {
		heading = option->heading ?: heading;
		if (!(option->commands & FOR(command)))
			continue;
		if (heading)
			fprintf(out, "\n%s:\n", heading);
		heading = NULL;
		print_option(out, option, command);
	}
}

static void print_legend(FILE *out, unsigned int table)
{
	for (const struct legend_entry *entry = legend; entry->tables; entry++) {
		if (entry->tables & table && entry->term)
			print_wrapped(out, fprintf(out, "  %s", entry->term), HELP_COLUMN,
				      entry->text);
		else if (entry->tables & table)
			fprintf(out, "\n%s:\n", entry->text);
	}
}

static void print_commands(FILE *out)
{
	fputs("Usage: rdmasnoop [COMMAND] [OPTIONS] [ARGUMENTS]\n", out);
	for (const struct command_spec *command = commands; command->summary; command++)
		print_wrapped(out,
			      fprintf(out, "  rdmasnoop%s%s%s", command->name[0] ? " " : "",
				      command->name, argument_names[command->arguments]),
			      SUMMARY_COLUMN, command->summary);
	fputs("\nThe options below are those of the traffic table, which is the default command.\n",
	      out);
}

int command_help(const struct options *options, struct view *view)
{
	const struct command_spec *command = &commands[options->help_topic];

	print_wrapped(view->out, 0, 0, command->description);
	fputc('\n', view->out);
	if (options->help_topic == COMMAND_TABLE)
		print_commands(view->out);
	else
		fprintf(view->out, "Usage: rdmasnoop %s [OPTIONS]%s\n", command->name,
			argument_names[command->arguments]);
	print_options(view->out, options->help_topic);
	print_legend(view->out, command->legend);
	fprintf(view->out, "\nExamples:\n%s", command->examples);
	return run_flush(view);
}

int command_version(const struct options *options, struct view *view)
{
	(void)options;
	fputs("rdmasnoop " VERSION "\n", view->out);
	return run_flush(view);
}
