/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The names of commands, their counts, and the log of every one. */
#ifndef CONNECTX_COMMAND_LOG_H
#define CONNECTX_COMMAND_LOG_H

#include "command.h"

/* -1 if no command has the name. */
int command_opcode(const char *name);
void command_log_open(const char *path);
void command_log_add(const struct command *command, enum status status);
/* Writes out what is buffered, and returns the size of the log. */
long command_log_flush(void);
/* A JSON object. */
void command_log_print_counts(FILE *file);

#endif
