/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The words of the command line that are not options: the command, and its numbers. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include "cli/options.h"

/* Returns -EINVAL, having said why in one line, for a usage error. */
int arguments_parse(struct options *options, int count, char **words);
/* Whether they have come to the command that `record` runs, whose options are its own. */
bool arguments_have_command(int count, char *const *words);

#endif
