/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The names of commands and errors. One that is not known is spelt with its number. */
#ifndef EVENT_WORDS_H
#define EVENT_WORDS_H

#include "model/incident.h"
#include "notice.h"

/* As libibverbs calls it, less the ibv_. */
void words_command(char name[INCIDENT_NAME_SIZE], const struct call_name *call);
/* NULL for zero. */
const char *words_errno(char room[INCIDENT_NAME_SIZE], int error);

#endif
