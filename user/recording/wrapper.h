/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Runs a command as if it were our parent's own child. This process only forwards signals and
 * waits. A second child records, so that its failure cannot harm the command.
 */
#ifndef RECORDING_WRAPPER_H
#define RECORDING_WRAPPER_H

#include <stdbool.h>

#include "host/user.h"

/* As env(1) and timeout(1) have them. */
#define EXIT_WRAPPER_FAILED 125
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

/* The command, as the recorder has it. */
struct wrapped {
	pid_t pid;
	pid_t own_pid; /* as it sees it itself */
	int gate;
	int ending; /* readable once it has ended */
};

/* Runs in the second child, with signals blocked. The command fails unless this releases it. */
typedef void wrapper_record_fn(void *context, const struct wrapped *wrapped);

/* Returns the command's exit status, or dies of its signal. `user` may be NULL. */
int wrapper_run(char *const *command, const struct user *user, wrapper_record_fn *record,
		void *context);

/* Returns whether the command has been executed. If it could not be, it has said why. */
bool wrapper_release(const struct wrapped *wrapped);
/* Gives its status, as wait(2) does, if it has ended. */
bool wrapper_outcome(const struct wrapped *wrapped, int *status);

#endif
