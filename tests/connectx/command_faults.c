// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The list of commands to refuse or delay. A refusal's status is always "bad parameter". */
#include "command_faults.h"

#define MAX_FAULTS 64

static struct command_fault faults[MAX_FAULTS];
static size_t count;

bool command_faults_add(struct command_fault fault)
{
	if (count == MAX_FAULTS)
		return false;
	faults[count++] = fault;
	return true;
}

void command_faults_clear(void)
{
	count = 0;
}

struct command_fault command_faults_apply(const struct command *command)
{
	struct command_fault sum = {};

	for (struct command_fault *fault = faults; fault < faults + count; fault++) {
		if (fault->opcode != command->opcode || !fault->times ||
		    (fault->object >= 0 && fault->object != command->object))
			continue;
		if (fault->times > 0)
			fault->times--;
		sum.refuse |= fault->refuse;
		sum.delay_ns += fault->delay_ns;
	}
	return sum;
}
