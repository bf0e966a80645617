/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A firmware command, as its handler sees it. */
#ifndef CONNECTX_COMMAND_H
#define CONNECTX_COMMAND_H

#include "table.h"

enum status {
	STATUS_OK = 0x00,
	STATUS_BAD_OPCODE = 0x02,
	STATUS_BAD_PARAMETER = 0x03,
	STATUS_BAD_RESOURCE = 0x05,
	STATUS_LIMIT_EXCEEDED = 0x08,
	STATUS_BAD_QP_STATE = 0x10,
};

#define OPCODES 0x1000

/* Both buffers end in zeroed padding, so a short message can be read and written as if whole. */
struct command {
	u8 *in, *out;
	size_t in_size, out_size;
	u32 opcode, uid, modifier;
	u32 object; /* where most commands have their object's number, and ACCESS_REG its register
		     */
};

/* Answers a command that creates an object. The number is 0 if there was no room for it. */
static inline enum status command_created(struct command *command, u32 number)
{
	SET(create_qp_out, command->out, qpn, number);
	return number ? STATUS_OK : STATUS_LIMIT_EXCEEDED;
}

/* The bytes of the input from `list` to its end. */
static inline size_t command_rest(const struct command *command, const u8 *list)
{
	const u8 *end = command->in + command->in_size;

	return end > list ? end - list : 0;
}

#endif
