// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Queue counter sets. Those of retransmission and congestion stay 0, and none can be cleared. */
#include "counters.h"

#define MAX_SETS 256

/* Each set is kept as the answer to its query. */
static struct table sets = { .first = 1, .limit = MAX_SETS };

void counters_add(u32 set, size_t at, size_t width)
{
	u8 *values = table_find(&sets, set);

	if (values)
		bits_set(values, at, width, bits_get(values, at, width) + 1);
}

enum status counters_create(struct command *command)
{
	u8 *values = zalloc(SIZE(query_q_counter_out));
	u32 number = table_add(&sets, values);

	if (!number)
		free(values);
	return command_created(command, number);
}

enum status counters_query(struct command *command)
{
	const u8 *values = table_find(&sets, GET(query_q_counter_in, command->in, counter_set_id));

	if (!values)
		return STATUS_BAD_RESOURCE;
	memcpy(command->out, values, SIZE(query_q_counter_out));
	return STATUS_OK;
}

enum status counters_destroy(struct command *command)
{
	u8 *values = table_remove(&sets, command->object);
	enum status status = values ? STATUS_OK : STATUS_BAD_RESOURCE;

	free(values);
	return status;
}
