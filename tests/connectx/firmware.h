/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The firmware's commands, by opcode. */
#ifndef CONNECTX_FIRMWARE_H
#define CONNECTX_FIRMWARE_H

#include "command.h"

enum status firmware_execute(struct command *command);

#endif
