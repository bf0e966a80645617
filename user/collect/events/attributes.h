/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Keeps the attributes of every QP that can have a peer, whether or not the filter selects it, and
 * for a while those of the connections that have ended.
 */
#ifndef COLLECT_EVENTS_ATTRIBUTES_H
#define COLLECT_EVENTS_ATTRIBUTES_H

#include "collect/registry/update.h"
#include "host/port.h"
#include "model/qp_ends.h"

/* A QP's extension, or what is left of one. */
struct kept_end {
	struct seen_end seen;
	const struct device *device; /* NULL while unknown */
	int64_t serial;
	bool missed_posts; /* in the interval before */
	bool was_reset;	   /* in this interval, so its counts are of two connections */
	unsigned int peer_queries;
	struct seen_end *stranger; /* its peer, if only a query of ours has shown that */
	const struct device *strangers_device;
};

struct attributes {
	struct registry *registry;
	unsigned int slot;
	struct kept_end *former; /* a ring */
	size_t former_count;	 /* that it has ever had */

	/* The entry of a GID table that was read last, since most QPs use the same. */
	struct {
		const struct device *device;
		uint32_t port;
		uint32_t index;
		uint64_t read_ns;
		struct port_gid gid;
	} entry;
};

void attributes_start(struct attributes *attributes, struct registry *registry);
void attributes_stop(struct attributes *attributes);

/* NULL unless the QP can have a peer to compare with. */
struct kept_end *attributes_of(const struct attributes *attributes, const struct qp *qp);
/* The same, but for the connection that it had at that time. */
const struct kept_end *attributes_at(const struct attributes *attributes, const struct qp *qp,
				     uint64_t time_ns);
/* At each report, before the QP's counts are marked as reported. */
void attributes_take_posts(const struct attributes *attributes, const struct qp *qp,
			   bool are_exact);
/* The end that a query has shown, without BTF. */
struct qp_end attributes_of_answer(const struct device *device,
				   const struct netlink_answer *answer);
/* Adds every end that is kept. */
void attributes_list(const struct attributes *attributes, struct qp_ends *ends);

#endif
