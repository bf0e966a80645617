/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The names of uverbs commands, and the hints for those that fail. */
#ifndef COLLECT_EVENTS_CALL_H
#define COLLECT_EVENTS_CALL_H

#include "abi/raw_event.h"
#include "host/memory.h"
#include "host/port.h"
#include "model/event.h"

/* How many methods of one uverbs object can have names. */
#define MAX_METHODS 8

/* A command's name as libibverbs has it, without the `ibv_`. */
void command_name(char name[EVENT_NAME_SIZE], const struct call_name *call);
/* An errno's name, or NULL for zero. */
const char *errno_name(char buffer[EVENT_NAME_SIZE], int error);

struct change_facts {
	const struct call_modify *change;
	int error;
	int64_t from;
	bool roce;
	struct port_gid gid; /* the local GID that it chose */
};

struct memory_facts {
	const struct call_facts *call;
	int error;
	uint64_t page_size;
	struct memory_range range; /* what the process has at the addresses, if it got EFAULT */
	const char *peer_memory;   /* the module that pins GPUs' memory, or NULL */
};

/* These two do no I/O. The first goes by the event's addresses too. */
void hint_change(struct rdma_event *event, const struct change_facts *facts);
void hint_memory(struct rdma_event *event, const struct memory_facts *facts);

/* Gathers the facts of a command's memory. `thread` is a live one of its process, or zero. */
void hint_call(struct rdma_event *event, const struct raw_event *raw, pid_t thread);

#endif
