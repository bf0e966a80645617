/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the model says that it can do. */
#ifndef CONNECTX_CAPS_H
#define CONNECTX_CAPS_H

#include "command.h"

enum status caps_query(struct command *command);

#endif
