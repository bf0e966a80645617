/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The command that a recorder ran, and how it ended. */
#ifndef MODEL_COMMAND_H
#define MODEL_COMMAND_H

#include "model/identity.h"

struct recorded_command {
	const char *host;
	char name[TAG_SIZE]; /* empty if there was no command */
	int64_t pid;
	/* Both are UNKNOWN if the recording ended first, is cut off, or is too old to say. */
	int64_t exit_status;
	int64_t signal;
	uint64_t end_ns;
};

#endif
