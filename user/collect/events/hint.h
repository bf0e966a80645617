/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Hints for failed commands. One is given only where the facts point to its cause. */
#ifndef COLLECT_EVENTS_HINT_H
#define COLLECT_EVENTS_HINT_H

#include "abi/raw_event.h"
#include "host/memory.h"
#include "host/port.h"
#include "model/event.h"

struct change_facts {
	const struct call_change *change;
	int error;
	int64_t from;
	bool roce;
	struct port_gid gid; /* that it chose */
};

struct memory_facts {
	const struct call_facts *call;
	int error;
	uint64_t page_size;
	struct memory_range range; /* what the process has at the addresses, if it got EFAULT */
	const char *peer_memory;   /* the module that pins GPUs' memory, or NULL */
};

/* These two do no I/O. The first goes by the incident's addresses too. */
void hint_change(struct rdma_event *event, const struct change_facts *facts);
void hint_memory(struct rdma_event *event, const struct memory_facts *facts);

/* Gathers the facts of a command's memory. `thread` is a live one of its process, or zero. */
void hint_call(struct rdma_event *event, const struct raw_event *raw, pid_t thread);

#endif
