/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Queue counter sets, which sysfs shows as hw_counters. */
#ifndef CONNECTX_COUNTERS_H
#define CONNECTX_COUNTERS_H

#include "command.h"

/* `field` is of query_q_counter_out. */
#define COUNTER_ADD(set, field) counters_add(set, FIELD(query_q_counter_out, field))

void counters_add(u32 set, size_t at, size_t width);

enum status counters_create(struct command *command);
enum status counters_query(struct command *command);
enum status counters_destroy(struct command *command);

#endif
