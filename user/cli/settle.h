/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What follows from the options together: what cannot be combined, and the defaults that depend. */
#ifndef CLI_SETTLE_H
#define CLI_SETTLE_H

#include "cli/options.h"

/* Returns -EINVAL, having said why in one line, for a usage error. */
int settle_options(struct options *options);

#endif
