/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Event queues. */
#ifndef CONNECTX_EQ_H
#define CONNECTX_EQ_H

#include "command.h"

enum event {
	EVENT_COMPLETION = 0x00,
	EVENT_CQ_ERROR = 0x04,
	EVENT_PORT = 0x09,
	EVENT_COMMAND = 0x0a,
	EVENT_INVALID_REQUEST = 0x10,
	EVENT_ACCESS_ERROR = 0x11,
	EVENT_LAST_WQE = 0x13,
	EVENT_SRQ_LIMIT = 0x14,
	EVENT_DCT_DRAINED = 0x1c,
};

/* An EQE or a CQE. */
#define ENTRY_BYTES 64

/* Writes an entry into its queue. The last byte has the ownership bit, so it goes last. */
void entry_publish(u8 *slot, const void *entry, bool odd_lap);

bool eq_is_subscribed(enum event type);
/* `subject` is the number of a QP, CQ or SRQ, or the command slots that have completed. */
void eq_raise(enum event type, u32 subject);
void eq_raise_port(bool active);
void eq_raise_completion(u32 eqn, u32 cqn);

enum status eq_create(struct command *command);
enum status eq_destroy(struct command *command);

#endif
