/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The part of settling the options that concerns `record` and `report`. */
#ifndef CLI_VALIDATE_FILES_H
#define CLI_VALIDATE_FILES_H

#include "cli/options.h"

/* Returns -EINVAL, having said why in one line, for a usage error. */
int check_file_options(const struct options *options);
void validate_file_options(struct options *options);

#endif
