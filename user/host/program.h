/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Runs another program for its output. It may be missing, or hang on a broken device. */
#ifndef HOST_PROGRAM_H
#define HOST_PROGRAM_H

#include <stddef.h>
#include <stdint.h>

/*
 * Runs it from the PATH, and keeps the start of its output as text. Returns -ENOENT if there is no
 * such program, -ETIMEDOUT if it had to be killed, and -EIO if it failed.
 */
int program_ask(char *const *command, char *output, size_t size, uint64_t timeout_ns);

#endif
