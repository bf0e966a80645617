/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The simulated job: its hosts, its ranks, their GPUs' work, and the links between them. */
#ifndef SIMULATOR_JOB_H
#define SIMULATOR_JOB_H

#include <stddef.h>

#include "agenda.h"
#include "plan.h"

#define MAX_CHANNELS MAX_RANKS_PER_HOST
/* In a tree: two hosts, and the next rank of this host. */
#define MAX_FAN 3
#define MTU 4096

/* A NIC with one port. */
struct nic {
	int host;
	int number;
	double rate;
	double tx_free_at;
	double rx_free_at;
	bool is_dead;
	bool is_down; /* its state shows that it is dead */
	uint32_t qps;
};

/* What one QP of a link has carried towards the receiver, since it was created. */
struct qp_pair {
	uint32_t sender_qpn;
	uint32_t receiver_qpn;
	uint64_t posted_bytes;
	uint64_t posted_packets;
	uint64_t arrived_packets;
};

/* A connection, which goes one way. Its counts are of messages, since it was created. */
struct link {
	struct lane *producer; /* both are NULL if it is idle */
	struct lane *consumer;
	uint64_t produced; /* the sender's GPU has put it in the buffer */
	uint64_t consumed; /* the receiver's GPU has taken it */
	bool is_rdma;	   /* else NVLink, which uses none of the other counts */
	struct rank *from;
	struct rank *to;
	double weight; /* of its messages' size */

	/* The life of a message, in order. */
	uint64_t wanted;   /* by the collectives that the receiver has entered */
	uint64_t credited; /* the receiver has posted a clear-to-send */
	uint64_t cleared;  /* that has arrived */
	uint64_t posted;
	uint64_t delivered;
	uint64_t polled; /* by the receiver */
	uint64_t acked;
	uint64_t reaped; /* the sender has polled its CQE, which frees its place in the buffer */
	uint64_t lost;

	/* Of the messages in the send buffer, by their number modulo NCCL_STEPS. */
	uint32_t sizes[NCCL_STEPS];
	double sent_at[NCCL_STEPS];
	struct qp_pair pairs[]; /* none on NVLink */
};

/* How far all the ranks of a shortened ring have come. */
struct ring {
	uint64_t slowest; /* the operations that every lane has done */
	int *passed;	  /* the lanes that have done an operation, by its number modulo `span` */
	int span;
	struct lane *held; /* for being too far ahead */
};

/* A thread block. Each operation takes a message from every input and gives one to every output. */
struct lane {
	struct rank *rank;
	struct link *inputs[MAX_FAN];
	struct link *outputs[MAX_FAN];
	int input_count;
	int output_count;
	struct ring *ring; /* if it is shortened */
	uint64_t done;	   /* operations, of all collectives */
	int left;	   /* of this collective */
	int position;	   /* in this loop */
	bool is_ready;
	bool is_held;
	struct lane *next_ready;
	struct lane *next_held;
};

struct rank {
	int number;
	int host;
	struct nic *nic;
	struct lane **lanes;
	int lane_count;
	int qps;
	bool has_busy_qps;

	int collectives; /* that it has entered */
	int busy_lanes;
	double extra_seconds; /* in each compute phase */
	/* If not zero, `job.on_countdown` is called before that operation of its GPU. */
	int countdown;
	bool enters_no_more;
	bool proxy_is_halted;
	bool gpu_is_halted;
	bool is_stopped;
	bool is_killed;
};

extern struct job {
	struct plan plan;
	struct rank *ranks;
	struct nic *nics;
	struct link **links;
	size_t link_count;
	struct ring rings[MAX_CHANNELS];

	double message_bytes;
	double compute_seconds;
	bool is_repeating; /* else it ends after one collective */
	action on_countdown;
	/* When rank 0 entered its third collective, and its latest. */
	double third_entry;
	double latest_entry;
} job;

/* topology.c: makes the job of `job.plan`, with no message sent yet. */
void topology_build(void);

/* gpu.c */
int gpu_operations_per_lane(void);
/* Has every rank compute, and then enter a collective. */
void gpu_start_all(void);
/* Has the lane look at its links again, at the next gpu_run(). */
void gpu_wake(struct lane *lane);
void gpu_run(void);

/* net.c: the proxy threads and the NICs. */
void net_give_credits(struct link *link);
void net_post_sends(struct link *link);
/* Counts messages as having been sent and consumed before the simulation began. */
void net_add_history(struct link *link, uint64_t messages);
/* How many of a link's first `messages` used that QP. */
uint64_t net_share(uint64_t messages, int qp);
uint64_t net_sent_packets(const struct link *link, int qp);
/* Whether its packets leave the NIC. */
bool net_crosses_fabric(const struct link *link);

#endif
