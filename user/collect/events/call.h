/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The names of uverbs commands and of errors. */
#ifndef COLLECT_EVENTS_CALL_H
#define COLLECT_EVENTS_CALL_H

#include "abi/raw_event.h"
#include "model/event.h"

/* How many methods of one uverbs object can have names. */
#define MAX_METHODS 8

/* A command's name as libibverbs has it, without the `ibv_`. */
void command_name(char name[EVENT_NAME_SIZE], const struct call_name *call);
/* An errno's name, or NULL for zero. */
const char *errno_name(char buffer[EVENT_NAME_SIZE], int error);

#endif
