/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A verbs program that does as it is told and keeps its own count. main.c lists the commands. */
#ifndef WORKLOAD_H
#define WORKLOAD_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

#define BUFFER_SIZE (1 << 16)
#define MAX_SGE 4
#define MAX_INLINE 64
#define QKEY 0x11111111
#define MTU_BYTES 1024
#define BUCKETS 33

enum kind {
	WRITE,
	READ,
	SEND,
	ATOMIC,
	RECV,
	KINDS
};

struct tally {
	uint64_t wrs[KINDS];
	uint64_t bytes[KINDS];
	uint64_t buckets[KINDS][BUCKETS];
	uint64_t errors;
	uint64_t packets; /* of the requests posted */
};

struct end {
	struct ibv_qp *qp;
	struct ibv_cq *cq;
	uint32_t qpn;
	struct tally tally;
};

/* Two QPs of this process, connected to each other. One thread drives both. */
struct pair {
	struct device *device;
	struct end sender;
	struct end receiver;
	struct ibv_ah *ah;
	struct ibv_srq *srq;	/* the device's, if the receiver uses that */
	struct devx_pair *devx; /* while a DEVX pair is open; its ends have no verbs objects */
	enum ibv_qp_type type;
	bool wr_api;
	unsigned int depth;
	unsigned int seed;
	uint64_t outstanding; /* sends not yet completed */
	uint64_t awaited;     /* receives not yet completed */
	uint64_t refusals;    /* posts that the provider turned down, wholly or in part */
	uint64_t aborts;
	double seconds; /* that the latest flood took */
};

struct device {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_ah_attr address;
	struct ibv_srq *srq; /* once there is one, later pairs receive through it */
	struct ibv_qp *dct;  /* the latest */
	struct devx *devx;
	uint32_t first_psn;
	uint32_t long_request; /* the size of those in a flood */
	uint32_t pace;	       /* a second, in a flood or devx-post; zero: no limit */
	/* For pairs that are connected later. */
	uint8_t timeout;
	bool starved; /* the receiver posts nothing, and the sender soon gives up on it */
	const struct pair *cq_donor; /* later pairs use its CQs, unless it is NULL */
};

/* Of the latest command that is allowed to fail. */
extern struct outcome {
	int error;
	uint64_t address;
	/* So far: calls to modify or destroy a DEVX object that failed, and fields rewritten. */
	unsigned int failures, lies;
	char queried[512]; /* the members of a JSON object */
} outcome;

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))
_Noreturn void fail(const char *what, int line);

/* Runs one command, and answers it. Python calls this in build/workload.so. */
void obey(char *line);

struct device *device_open(const char *name);
void device_share_receives(struct device *device);
void device_make_idle(struct device *device, unsigned int count);
void pair_create(struct pair *pair);
void pair_connect(struct pair *pair);
void pair_reset(struct pair *pair);
void pair_close(struct pair *pair);
/* Takes the sender to INIT, and tries RTR with the mistake that `how` names. */
void pair_misconnect(struct pair *pair, const char *how);
void pair_drop_receiver(struct pair *pair);
/* Moves the receiver to ERR. */
void pair_drain(struct pair *pair);
void pair_post_receive(struct pair *pair);

/* Each returns once all that it posted has completed. */
void traffic_mix(struct pair *pair, unsigned int count);
void traffic_chain(struct pair *pair, unsigned int length);
void traffic_fail(struct pair *pair);
void traffic_sends(struct pair *pair, unsigned int count);
void traffic_atomics(struct pair *pair, unsigned int count);
/* Posts writes, or "sends", or "unsignalled" writes, and neither waits nor polls. */
void traffic_post(struct pair *pair, unsigned int count, const char *how);
/* Posts a write with immediate, and does not wait. */
void traffic_step(struct pair *pair, uint32_t size);
void traffic_settle(struct pair *pair);
/* Takes the sender's completions until none has come for half a second, and counts them. */
unsigned int traffic_reap_all(struct pair *pair);
/* Polls without pause, and exits the moment that a request fails. */
_Noreturn void traffic_give_up(struct pair *pair, bool close_first);

/* Fills in `count` pairs. devx.c lists the options. */
void devx_pairs_create(struct device *device, struct pair *pairs, unsigned int count,
		       const char *options);
/* These return false if the command is not theirs. `rest` follows its number, if it has one. */
bool devx_act_on_device(struct device *device, const char *command, unsigned int amount,
			const char *rest);
bool devx_act_on_pairs(struct pair *pairs, size_t count, const char *command, unsigned int amount,
		       const char *rest);

void verbs_dct_create(struct device *device);
void verbs_dct_connect(struct device *device);

void wild_chains(struct pair *pair);
void wild_circle(struct pair *pair);
void wild_swap(struct pair *pair);

/* Also gives up CAP_IPC_LOCK. */
void memory_limit(uint64_t bytes);
void memory_register(struct device *device, size_t size, const char *how);
void memory_churn(struct device *device, unsigned int count, size_t size);
void memory_make_cq(struct device *device, int entries);

/* The first lasts until the file has been read, and the second for ever. */
void stall_on_file(const char *path);
void stall_populating(size_t size);
/* Whoever reads the page at this address waits for ever, and so does this process. */
void stall_readers_of(void *address);

/* Returns once it listens. */
void refuse_connections(uint16_t port);

void tally_add(struct tally *tally, enum kind kind, uint32_t size);
/* Writes as fast as it can, with sizes that repeat after `period` requests. */
void flood(struct pair *pair, uint64_t most, double seconds, unsigned int period);
/* Writes its own entries into an mlx5 send queue, which must have room for them all. */
void direct_writes(struct pair *pair, unsigned int count);

void disguise_qp(struct ibv_qp *qp);
void disguise_cq(struct ibv_cq *cq);

#endif
