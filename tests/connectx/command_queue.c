// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The initialisation segment and the command queue. A command is carried out when its doorbell is
 * rung; a delay holds back only its answer, and no other command's. Not modelled: checksums,
 * health errors, and the time that a card takes.
 */
#include "command_faults.h"
#include "command_log.h"
#include "command_queue.h"
#include "dma.h"
#include "eq.h"
#include "firmware.h"
#include "scheduler.h"

#define LOG_SLOTS 5
#define SLOTS (1U << LOG_SLOTS)
#define LOG_SLOT_BYTES 6
/* More than any layout that is read or written without a look at the message's size. */
#define PADDING 8192
/* The low half of a refusal's syndrome is the opcode. */
#define SYNDROME 0xc0de0000
/* 20.39.1002, with revision 5 of the command interface. */
#define FIRMWARE_MINOR_MAJOR (39 << 16 | 20)
#define INTERFACE_SUBMINOR (5 << 16 | 1002)

enum {
	SEGMENT_FIRMWARE = 0x00,
	SEGMENT_INTERFACE = 0x04,
	SEGMENT_QUEUE_HIGH = 0x10,
	SEGMENT_QUEUE_LOW = 0x14,
	SEGMENT_DOORBELL = 0x18,
	SEGMENT_TIMER_HIGH = 0x1000,
	SEGMENT_TIMER_LOW = 0x1004,
	SEGMENT_HEARTBEAT = 0x1010,
};

/* A message's first 16 bytes are in its slot, and the rest in a chain of mailboxes. */
struct slot {
	u32 type, in_size;
	u64 in_mailbox;
	u8 in[16], out[16];
	u64 out_mailbox;
	u32 out_size;
	u8 token, signature, reserved, status_owner;
};

struct mailbox {
	u8 data[512], reserved[48];
	u64 next;
} __attribute__((packed));

static u64 queue_address;
static struct answer {
	struct slot *slot; /* NULL unless a command is in progress */
	struct command command;
	u64 due;
	bool by_event;
} answers[SLOTS];

static struct command read_command(const struct slot *slot)
{
	struct command command = { .in_size = be32toh(slot->in_size),
				   .out_size = be32toh(slot->out_size) };
	u64 next = be64toh(slot->in_mailbox);

	command.in = zalloc(command.in_size + PADDING);
	command.out = zalloc(command.out_size + PADDING);
	memcpy(command.in, slot->in, sizeof(slot->in));
	for (size_t done = sizeof(slot->in); done < command.in_size;) {
		const struct mailbox *mailbox = (const struct mailbox *)dma(next);
		size_t part = MIN(command.in_size - done, sizeof(mailbox->data));

		memcpy(command.in + done, mailbox->data, part);
		done += part;
		next = be64toh(mailbox->next);
	}
	/* Every command starts as this one does. */
	command.opcode = GET(destroy_qp_in, command.in, opcode);
	command.uid = GET(destroy_qp_in, command.in, uid);
	command.modifier = GET(destroy_qp_in, command.in, op_mod);
	command.object = GET(destroy_qp_in, command.in, qpn);
	return command;
}

static void write_answer(struct slot *slot, const struct command *command)
{
	u64 next = be64toh(slot->out_mailbox);

	memcpy(slot->out, command->out, sizeof(slot->out));
	for (size_t done = sizeof(slot->out); done < command->out_size;) {
		struct mailbox *mailbox = (struct mailbox *)dma(next);
		size_t part = MIN(command->out_size - done, sizeof(mailbox->data));

		memcpy(mailbox->data, command->out + done, part);
		done += part;
		next = be64toh(mailbox->next);
	}
	__atomic_store_n(&slot->status_owner, 0, __ATOMIC_RELEASE);
}

static void start(u32 index)
{
	struct answer *answer = &answers[index];
	struct command *command = &answer->command;
	struct command_fault fault;
	enum status status;

	if (answer->slot)
		return;
	answer->slot = (struct slot *)dma(queue_address + (index << LOG_SLOT_BYTES));
	/* The command that makes the commands' own EQ is polled for, and must raise no event. */
	answer->by_event = eq_is_subscribed(EVENT_COMMAND);
	*command = read_command(answer->slot);
	fault = command_faults_apply(command);
	status = fault.refuse ? STATUS_BAD_PARAMETER : firmware_execute(command);
	command_log_add(command, status);
	if (status) {
		SET(destroy_qp_out, command->out, status, status);
		SET(destroy_qp_out, command->out, syndrome, SYNDROME | command->opcode);
	}
	answer->due = fault.delay_ns ? now_ns() + fault.delay_ns : 0;
}

void command_queue_release(long opcode)
{
	for (struct answer *answer = answers; answer < answers + SLOTS; answer++)
		if (answer->slot && answer->command.opcode == opcode)
			answer->due = 0;
	command_queue_complete(now_ns());
}

u64 command_queue_complete(u64 time)
{
	u64 next = NEVER;
	u32 completed = 0;

	for (u32 index = 0; index < SLOTS; index++) {
		struct answer *answer = &answers[index];

		if (!answer->slot)
			continue;
		if (answer->due > time) {
			next = MIN(next, answer->due);
			continue;
		}
		write_answer(answer->slot, &answer->command);
		completed |= (u32)answer->by_event << index;
		free(answer->command.in);
		free(answer->command.out);
		*answer = (struct answer){};
	}
	if (completed)
		eq_raise(EVENT_COMMAND, completed);
	return next;
}

u32 command_queue_count_delayed(void)
{
	u32 count = 0;

	for (u32 index = 0; index < SLOTS; index++)
		count += answers[index].slot != NULL;
	return count;
}

static void ring(u32 slots)
{
	/* WRs that were posted before a command come before it. */
	scheduler_run();
	for (u32 index = 0; index < SLOTS; index++)
		if (slots & BIT(index))
			start(index);
	command_queue_complete(now_ns());
}

u32 segment_read(u64 offset)
{
	switch (offset) {
	case SEGMENT_FIRMWARE:
		return FIRMWARE_MINOR_MAJOR;
	case SEGMENT_INTERFACE:
		return INTERFACE_SUBMINOR;
	case SEGMENT_QUEUE_HIGH:
		return queue_address >> 32;
	case SEGMENT_QUEUE_LOW:
		return (u32)queue_address | LOG_SLOTS << 4 | LOG_SLOT_BYTES;
	case SEGMENT_TIMER_HIGH:
		return clock_ticks() >> 32;
	case SEGMENT_TIMER_LOW:
		return clock_ticks();
	case SEGMENT_HEARTBEAT:
		return now_ns() / MILLISECOND & MASK24;
	default:
		return 0;
	}
}

void segment_write(u64 offset, u32 value)
{
	if (offset == SEGMENT_QUEUE_HIGH)
		queue_address = (u64)value << 32;
	else if (offset == SEGMENT_QUEUE_LOW)
		queue_address = (queue_address & ~(u64)UINT32_MAX) | (value & ~(PAGE_BYTES - 1));
	else if (offset == SEGMENT_DOORBELL)
		ring(value);
}
