/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What follows from the options together: what cannot be combined, and the defaults that depend. */
#ifndef CLI_VALIDATE_H
#define CLI_VALIDATE_H

#include "cli/options.h"

/* Returns -EINVAL, having said why in one line, for a usage error. */
int validate_options(struct options *options);

#endif
