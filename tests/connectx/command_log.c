// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Logs each command when it arrives: seconds, name, uid, modifier, object and status. */
#include <inttypes.h>

#include "command_log.h"

static const char *const names[OPCODES] = {
#include <opcodes.h>
};

static u64 counts[OPCODES];
static FILE *log_file;

int command_opcode(const char *name)
{
	for (int opcode = 0; opcode < OPCODES; opcode++)
		if (names[opcode] && !strcmp(names[opcode], name))
			return opcode;
	return -1;
}

static void print_name(FILE *file, u32 opcode)
{
	if (opcode < OPCODES && names[opcode])
		fputs(names[opcode], file);
	else
		fprintf(file, "%#x", opcode);
}

void command_log_open(const char *path)
{
	log_file = create_file(path);
}

void command_log_add(const struct command *command, enum status status)
{
	if (command->opcode < OPCODES)
		counts[command->opcode]++;
	fprintf(log_file, "%.6f ", (double)now_ns() / SECOND);
	print_name(log_file, command->opcode);
	fprintf(log_file, " %u %u %u %d\n", command->uid, command->modifier, command->object,
		status);
}

long command_log_flush(void)
{
	fflush(log_file);
	return ftell(log_file);
}

void command_log_print_counts(FILE *file)
{
	const char *comma = "";

	fputc('{', file);
	for (u32 opcode = 0; opcode < OPCODES; opcode++) {
		if (!counts[opcode])
			continue;
		fprintf(file, "%s\"", comma);
		print_name(file, opcode);
		fprintf(file, "\":%" PRIu64, counts[opcode]);
		comma = ",";
	}
	fputc('}', file);
}
