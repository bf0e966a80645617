/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Hints for failed uverbs commands. Each rule mirrors a check of the kernel's, and applies only to
 * the errno that the check gives and to the drivers that make it. No I/O.
 */
#ifndef COLLECT_EVENTS_VERBS_HINT_H
#define COLLECT_EVENTS_VERBS_HINT_H

#include <rdma/ib_user_ioctl_verbs.h>

#include "collect/events/verbs/arguments.h"
#include "host/limits.h"
#include "host/memory.h"
#include "host/port.h"

/* All that is known of a failed command. What is not known is zero, unless it says otherwise. */
struct failure {
	const char *verb; /* the event's name */
	int error;
	bool by_write;
	struct arguments asked;

	uint32_t driver;
	uint32_t ports;
	bool is_roce;
	bool is_iwarp;
	bool is_removed;
	struct device_limits limits;
	struct cgroup_limit cgroup;

	/* Of the QP that it is about. These may be UNKNOWN. */
	int64_t qp_type;
	int64_t qp_state;
	int64_t qp_port;

	struct port_gid gid; /* the local one that it chose */
	uint32_t gid_count;  /* the size of that table */
	uint32_t netdev_mtu; /* of that GID's netdev */

	uint64_t page_size;
	struct call_pinning pinning;
	struct memory_range range; /* what the process has at the addresses, if it got EFAULT */
	const char *peer_memory;   /* the module that pins GPUs' memory, or NULL */
	bool refuses_file_pins;	   /* the kernel pins no page that it writes back to a file */
};

/* Adds the hint, if the facts single out a cause, and the facts that it rests on. */
void hint_failure(struct rdma_event *event, const struct failure *failure);
/* Whether a hint may depend on the device's limits, or on the rdma cgroup's for that resource. */
bool hint_needs_limits(const struct failure *failure);
const char *hint_cgroup_resource(const struct failure *failure);

/* Its parts, in the order in which they are tried. Each does nothing if it finds no cause. */
void hint_memory(struct rdma_event *event, const struct failure *failure);
void hint_transition(struct rdma_event *event, const struct failure *failure);
void hint_address(struct rdma_event *event, const struct failure *failure);
void hint_limit(struct rdma_event *event, const struct failure *failure);
void hint_attribute(struct rdma_event *event, const struct failure *failure);

bool failure_is(const struct failure *failure, const char *verb, int error);
/* Whether the GID that it names is a multicast address. */
bool failure_is_multicast(const struct failure *failure);

#endif
