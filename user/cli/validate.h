/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Refuses options that do not go together, and derives the settings that depend on several. */
#ifndef CLI_VALIDATE_H
#define CLI_VALIDATE_H

#include "cli/options.h"

/* Returns -EINVAL, having said why in one line, for a usage error. */
int validate_options(struct options *options);

#endif
