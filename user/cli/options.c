// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/option_table.h"
#include "cli/validate.h"
#include "util/text.h"

/* Reading a few port counters is cheap enough to do this often. */
#define MIN_PORTS_SECONDS 0.001

const struct command_spec commands[COMMAND_COUNT] = {
#define COMMAND(id, ...) { __VA_ARGS__ },
#include "cli/commands.def"
#undef COMMAND
};

static int set_option(struct options *options, const struct option_spec *option, char *text)
{
	return option->parse(
		&(struct value){ options, option, (char *)options + option->member, text });
}

/* The parser gets a copy, which it may change. Only parse_text() keeps its text, unchanged. */
static int set_from_table(struct options *options, const struct option_spec *option,
			  const char *text)
{
	char copy[32];

	string_copy(copy, text);
	return set_option(options, option, option->parse == parse_text ? (char *)text : copy);
}

static int take_option(struct options *options, const struct scanned_option *scanned)
{
	const struct option_spec *option = scanned->option;
	const char *name = commands[options->command].name, *blank = name[0] ? " " : "";

	if (scanned->lacks_value)
		return usage_error("%s needs a value; see rdmasnoop %s%s-h", scanned->word, name,
				   blank);
	if (!option)
		return usage_error("unknown option '%s'; see rdmasnoop %s%s-h",
				   scanned->letter ? (char[]){ '-', scanned->letter, '\0' } :
						     scanned->word,
				   name, blank);
	options->given |= option_bit(option);
	if (!scanned->value && option->implied)
		return set_from_table(options, option, option->implied);
	return set_option(options, option, scanned->value);
}

static void set_defaults(struct options *options)
{
	for (const struct option_spec *option = option_table; option->name; option++) {
		const char *preset = option_text(option, options->command).preset;

		if (preset && !option_is_given(options, (char *)options + option->member))
			set_from_table(options, option, preset);
	}
}

static int refuse_command(const char *word)
{
	char names[KEYWORDS_SIZE] = "";

	for (int i = COMMAND_TABLE + 1; i < COMMAND_HELP; i++)
		text_append(names, sizeof(names), "%s, ", commands[i].name);
	return usage_error("no command '%s'; choose from %sor none for the table", word, names);
}

/* A recording may be named after its host's address. */
static bool is_duration(char *const *words)
{
	return !words[1] && !text_ends_with(words[0], "jsonl") && !text_ends_with(words[0], "gz") &&
	       (text_is_made_of(words[0], TEXT_DIGITS ".") ||
		(isdigit((unsigned char)words[0][0]) && access(words[0], F_OK)));
}

static int take_arguments(struct options *options)
{
	const struct command_spec *command = &commands[options->command];
	enum arguments kind = command->arguments;
	char **word = options->words;
	int err = 0;

	if (*word && kind == ARGS_DURATION_OR_FILES)
		kind = is_duration(word) ? ARGS_DURATION : ARGS_FILES;
	options->has_files = kind == ARGS_FILES;
	if (!*word || kind == ARGS_FILES || kind == ARGS_CMD)
		return 0;
	if (options->command == COMMAND_TABLE && isalpha((unsigned char)**word))
		return refuse_command(*word);
	if (kind == ARGS_COMMAND_NAME) {
		options->help_topic = scan_command(*word);
		if (options->help_topic == COMMAND_TABLE || !commands[options->help_topic].summary)
			return refuse_command(*word);
		word++;
	}
	if (kind == ARGS_DURATION)
		err = value_seconds("the duration", *word++, MIN_SECONDS, &options->duration_ns);
	else if (kind == ARGS_INTERVAL || kind == ARGS_INTERVAL_COUNT)
		err = value_seconds("the interval", *word++,
				    options->command == COMMAND_PORTS ? MIN_PORTS_SECONDS :
									MIN_SECONDS,
				    &options->interval_ns);
	if (!err && *word && kind == ARGS_INTERVAL_COUNT &&
	    !value_number(*word++, UINT64_MAX, &options->count))
		return usage_error("the count '%s' is not a whole number from 1 up", word[-1]);
	if (!err && *word)
		return usage_error("unexpected argument '%s'; see rdmasnoop %s%s-h", *word,
				   command->name, command->name[0] ? " " : "");
	return err;
}

int options_parse(struct options *options, int argc, char **argv)
{
	struct command_line line = scan_command_line(argc, argv);
	int err = 0;

	*options = (struct options){ .command = line.command,
				     .words = line.words,
				     .listen = { "127.0.0.1", LISTEN_DEFAULT_PORT } };
	for (int i = 0;
	     i < line.option_count && !err && !options->wants_help && !options->wants_version; i++)
		err = take_option(options, &line.options[i]);
	free(line.options);
	if (options->wants_help || options->wants_version) {
		options->help_topic = commands[line.command].summary ? line.command : COMMAND_TABLE;
		options->command = options->wants_help ? COMMAND_HELP : COMMAND_PRINT_VERSION;
		return 0;
	}
	if (!err) {
		set_defaults(options);
		err = take_arguments(options);
	}
	return err || options->command >= COMMAND_HELP ? err : validate_options(options);
}

void options_free(struct options *options)
{
	free(options->trace.filter.pids);
	free(options->words);
}
