// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Event queues. An EQ's doorbell is in a UAR, which the model does not watch, so every event
 * interrupts, and an overrun is not noticed.
 */
#include "buffer.h"
#include "eq.h"
#include "pci.h"

#define MAX_EQS 256

struct eq {
	struct buffer buffer;
	u32 log_size, produced, vector;
	u64 events;
};

struct eqe {
	u8 reserved0, type, reserved1, subtype;
	u32 reserved2[7];
	u32 data[7];
	u8 reserved3[3], owner;
};

/* The word of the data that says what an event is about. */
enum {
	WORD_OF_COMMANDS = 0,
	WORD_OF_BROKEN_CQ = 0,
	WORD_OF_PORT = 2,
	WORD_OF_QUEUE = 6
};
enum {
	PORT_DOWN = 1,
	PORT_ACTIVE = 4,
	FIRST_PORT = 1 << 28
};

static struct table eqs = { .first = 4, .limit = MAX_EQS };

void entry_publish(u8 *slot, const void *entry, bool odd_lap)
{
	u8 last = ((const u8 *)entry)[ENTRY_BYTES - 1];

	memcpy(slot, entry, ENTRY_BYTES - 1);
	__atomic_store_n(slot + ENTRY_BYTES - 1, last | odd_lap, __ATOMIC_RELEASE);
}

static void push(struct eq *eq, enum event type, u8 subtype, u32 word, u32 value)
{
	struct eqe eqe = { .type = type, .subtype = subtype };
	u32 index;

	if (!eq)
		return;
	index = eq->produced++;
	eqe.data[word] = htobe32(value);
	entry_publish(buffer_at(&eq->buffer, index % BIT(eq->log_size) * ENTRY_BYTES), &eqe,
		      index >> eq->log_size & 1);
	pci_interrupt(eq->vector);
}

static struct eq *subscriber(enum event type)
{
	for (u32 number = eqs.first; number < eqs.limit; number++) {
		struct eq *eq = table_find(&eqs, number);

		if (eq && eq->events & BIT_ULL(type))
			return eq;
	}
	return NULL;
}

bool eq_is_subscribed(enum event type)
{
	return subscriber(type);
}

void eq_raise(enum event type, u32 subject)
{
	u32 word = WORD_OF_QUEUE;

	if (type == EVENT_COMMAND)
		word = WORD_OF_COMMANDS;
	if (type == EVENT_CQ_ERROR)
		word = WORD_OF_BROKEN_CQ;
	push(subscriber(type), type, 0, word, subject);
}

void eq_raise_port(bool active)
{
	push(subscriber(EVENT_PORT), EVENT_PORT, active ? PORT_ACTIVE : PORT_DOWN, WORD_OF_PORT,
	     FIRST_PORT);
}

void eq_raise_completion(u32 eqn, u32 cqn)
{
	push(table_find(&eqs, eqn), EVENT_COMPLETION, 0, WORD_OF_QUEUE, cqn);
}

enum status eq_create(struct command *command)
{
	const u8 *eqc = AT(create_eq_in, command->in, eq_context_entry);
	struct eq *eq = zalloc(sizeof(*eq));
	u32 number = table_add(&eqs, eq);

	if (!number) {
		free(eq);
		return STATUS_LIMIT_EXCEEDED;
	}
	eq->buffer = buffer_from_list(command, AT(create_eq_in, command->in, pas),
				      GET(eqc, eqc, log_page_size), 0);
	eq->log_size = GET(eqc, eqc, log_eq_size);
	eq->vector = GET(eqc, eqc, intr);
	eq->events = GET(create_eq_in, command->in, event_bitmask[0]);
	return command_created(command, number);
}

enum status eq_destroy(struct command *command)
{
	struct eq *eq = table_remove(&eqs, command->object);

	if (!eq)
		return STATUS_BAD_RESOURCE;
	buffer_free(&eq->buffer);
	free(eq);
	return STATUS_OK;
}
