/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The names of commands and errors. One that is not known is spelt with its number. */
#ifndef COLLECT_EVENTS_NAMES_H
#define COLLECT_EVENTS_NAMES_H

#include "abi/raw_event.h"
#include "model/event.h"

/* As libibverbs calls it, less the ibv_. */
void words_command(char name[EVENT_NAME_SIZE], const struct call_name *call);
/* NULL for zero. */
const char *words_errno(char room[EVENT_NAME_SIZE], int error);

#endif
