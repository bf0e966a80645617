/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * One end of a connection: what a QP waits for, and what it keeps its peer waiting for. Every QP
 * that is not a datagram QP has one from RTR on. `rdmasnoop why` is made of these alone.
 */
#ifndef MODEL_CONNECTION_H
#define MODEL_CONNECTION_H

#include "model/qp_end.h"
#include "model/row.h"

/* Counts of messages wrap here, as a receive queue's index does. */
#define MESSAGE_SPAN 65536

/* Its part in NCCL's protocol, as its queues show it. */
enum nccl_role {
	NCCL_NONE,
	NCCL_SENDER,   /* posts RDMA WRITEs with immediate, and no receives */
	NCCL_RECEIVER, /* posts receives, and clear-to-send messages on one of its CQ's QPs */
};

/* Which of a host's QPs a snapshot has connections for. */
enum connection_scope {
	SCOPE_NONE, /* they were not collected */
	SCOPE_SOME,
	SCOPE_TENANTS, /* all those of some jobs, pods, containers or users */
	SCOPE_ALL,
};

/* Something that a QP waits for, or holds. */
struct pending {
	int64_t count;		/* at the end of the interval; may be UNKNOWN */
	double stuck_seconds;	/* for how long by then it had been above zero, and none had left */
	double seconds;		/* for how much of the interval it was above zero, by sampling */
	double longest_seconds; /* the most that `stuck_seconds` reached in the interval */
};

/* Apart from the owner's tags, the texts that it points to are constants. */
struct connection {
	struct owner_identity owner;
	struct qp_identity qp;
	struct qp_attributes attributes; /* a recording has them only where they change */
	enum nccl_role role;
	bool has_ended;	   /* in this interval, which is its last */
	bool is_stopped;   /* its process is, by a signal, a debugger or a cgroup's freezer */
	bool peer_is_gone; /* the peer's address is this host's, and has no QP of that number */
	bool is_left_out;  /* only in replay: the filter does not select it */
	const char *error; /* its latest failed completion that was not a flush, however old */

	/* Receives that the peer has been told of and has not filled. Zero for other roles. */
	struct pending credits;
	/* WRs that are not acknowledged. On mlx5 it is zero unless one of them asks for a CQE. */
	struct pending in_flight;
	/* CQEs in its CQs, of any QP, that the process has not polled. */
	struct pending unpolled;
	struct progress progress; /* as its row has it, which a recording lacks while it is idle */
	bool has_unpolled_receives;
	bool needs_receive; /* a WR that is in flight takes one of the peer's receives */
	/* The rest may be UNKNOWN too. */
	int64_t receives;  /* that are posted and not filled; UNKNOWN with an SRQ */
	int64_t delivered; /* messages that have ever filled one, modulo MESSAGE_SPAN */
	int64_t sq_psn;	   /* one past the furthest packet that it has sent */
	int64_t rq_psn;	   /* the packet that it expects next */

	/* Of the interval. */
	uint64_t samples; /* that its times are estimated from */
	bool has_moved;	  /* it posted, completed or received something */
	/* What it posted, but for receives. They may be estimates. */
	uint64_t wrs;
	uint64_t bytes;
	/*
	 * Its share of the time in which the owner had credits or WRs in flight on any QP. An
	 * instant is divided among the QPs that waited in it, so an owner's shares add up to that
	 * time.
	 */
	double waiting_seconds;
};

/* One of which nothing is known. */
extern const struct connection connection_blank;

/* Whether any of its queues could be read. */
bool connection_is_seen(const struct connection *connection);
/* Whether it says nothing that its record of the interval before does not imply. */
bool connection_is_unchanged(const struct connection *now, const struct connection *before);
/* Makes it what it would be after an interval in which it was unchanged. */
void connection_carry(struct connection *connection, double seconds);

#endif
