/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One rank of a job that uses its queues as NCCL does. main.c lists the options and commands. */
#ifndef COLLECTIVE_H
#define COLLECTIVE_H

#include <err.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

/* These three are NCCL's figures. */
#define CREDITS 8
#define FIFO_SLOTS 256
#define MAX_BUFFERS 8

#define MAX_CTS_BYTES 64
#define MAX_QPS 8
/* A rank of a tree sends to, and receives from, its parent and two children. */
#define MAX_CONNECTIONS 6

#define CHECK(condition) \
	((condition) ? (void)0 : err(1, "%s:%d: %s", __FILE__, __LINE__, #condition))

extern struct settings {
	unsigned int rank, ranks;
	unsigned int tree, steps, size, capacity, buffers;
	unsigned int qps, split, adaptive, prepost, flush, cts_bytes, inline_cts, timeout;
} settings;

struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_ah_attr address;
	enum ibv_mtu mtu;
};

struct tally {
	uint64_t wrs, bytes;
};

struct qp {
	struct ibv_qp *verbs;
	uint32_t peer_qpn;
	/* Messages, or parts of split ones, whose CQEs have been polled; and the data in them. */
	uint64_t messages, bytes;
	struct tally writes, reads; /* as posted */
	struct tally receives;	    /* as polled */
};

/* What each end of a connection registers. */
struct memory {
	char fifo[FIFO_SLOTS][MAX_BUFFERS * MAX_CTS_BYTES];
	uint32_t sizes[CREDITS][MAX_BUFFERS];
	uint32_t flushed;
	uint32_t data[];
};

/* One end of a connection, which carries data one way. */
struct connection {
	bool sends;
	unsigned int peer;
	struct ibv_cq *cq;
	struct qp qps[MAX_QPS], flush;
	struct memory *memory;
	struct ibv_mr *mr;
	uint64_t peer_memory;
	uint32_t peer_rkey;

	/* Counts of messages since the start. */
	uint64_t wanted;    /* by the collectives that have been entered */
	uint64_t posted;    /* sent, or at the receiver credited */
	uint64_t completed; /* on each of their QPs */
	uint64_t processed; /* filled in by the sender, or consumed by the receiver */

	/* Of the first completion that failed. */
	enum ibv_wc_status error;
	uint32_t error_qpn;
};

/* The other end of a connection, as the driver relays it. */
struct remote {
	uint16_t lid;
	union ibv_gid gid;
	uint64_t memory;
	uint32_t rkey, qpns[MAX_QPS];
};

extern struct connection connections[MAX_CONNECTIONS];
extern unsigned int connection_count;

/* setup.c */
void device_open(struct device *device, const char *name);
struct connection *connection_create(const struct device *device, bool sends, unsigned int peer);
void connection_connect(const struct device *device, struct connection *connection,
			const struct remote *remote);

/* protocol.c. The first two return whether they did anything. */
bool connection_post(struct connection *connection);
bool connection_poll(struct connection *connection);
void post_receive(const struct qp *qp);
/* Whether there is room for a message to send, or a message to consume. */
bool connection_is_ready(const struct connection *connection);
void connection_produce(struct connection *connection, uint32_t value);
uint32_t connection_consume(struct connection *connection);

/* pattern.c */
void pattern_create(const struct device *device);
void pattern_enter(void);
/* Takes the steps whose data has come, and returns whether there were any. */
bool pattern_advance(void);
bool pattern_is_done(void);

/* report.c. Each prints members of a JSON object, with a comma before them. */
void report_addresses(const struct device *device);
void report_counts(void);

#endif
