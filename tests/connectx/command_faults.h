/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Commands that a test wants refused, or answered late. */
#ifndef CONNECTX_COMMAND_FAULTS_H
#define CONNECTX_COMMAND_FAULTS_H

#include "command.h"

struct command_fault {
	u32 opcode;
	long object; /* negative for any */
	long times;  /* negative for every time */
	bool refuse;
	u64 delay_ns;
};

/* Returns false if there are too many. */
bool command_faults_add(struct command_fault fault);
void command_faults_clear(void);
/* The sum of those that match, each of which is used once. */
struct command_fault command_faults_apply(const struct command *command);

#endif
