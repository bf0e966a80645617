/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Queues made through DEVX: by firmware commands, in the process's own memory. */
#ifndef WORKLOADS_DEVX_H
#define WORKLOADS_DEVX_H

#include <infiniband/mlx5dv.h>

#include "../connectx/ifc.h"
#include "workload.h"

#define PAGE 4096UL
#define RECEIVE_BYTES 16 /* a WQE of a QP's own RQ */
#define SHARED_RECEIVE_BYTES 32

/* The last two stand for a GPU's memory: the process has no pages at the umem's address. */
enum memory {
	HOST,
	DMABUF,
	MOVED,
	MEMORIES
};

struct umem {
	struct mlx5dv_devx_umem *handle;
	u8 *memory;
	size_t size, used;
	unsigned int queues;
};

struct place {
	struct umem *umem;
	size_t offset;
};

/* How a QP differs from its peer. Zero: it does not. */
struct oddities {
	u32 mtu, rq_psn;
	bool forbids_writes, is_roce_v1;
};

/* A CQ, an RMP, a QP or a DCT. */
struct queue {
	struct mlx5dv_devx_obj *object;
	struct ibv_cq *verbs_cq;
	struct ibv_srq *verbs_srq;
	struct place buffer_place, record_place;
	u8 *buffer;
	u32 *record;
	u32 number, entries, stride;
	u32 index;		  /* of the next entry to post or poll */
	u32 rq_entries, rq_index; /* a QP's own RQ lies in front of its SQ */
	bool is_dc, may_overrun;
	struct oddities odd;
};

/* What a device's DEVX objects share. */
struct devx {
	struct mlx5dv_devx_uar *uar;
	struct records *records[MEMORIES];
	/* The latest that the command `devx` made. */
	struct queue cq, qp;
	bool connected;
};

struct devx_pair {
	struct group *group;
	struct queue sender, receiver;
	u32 outstanding;
	bool connected;
};

/* Pairs that were made together. Like those of a UCX worker, they share two CQs and an RMP. */
struct group {
	struct device *device;
	struct queue send_cq, receive_cq, rmp;
	struct pair *pairs;
	u32 count, open;
	u32 receives; /* that are kept posted, in the RMP or in each RQ */
	u32 outstanding;
};

/* devx_memory.c. A umem goes with the last queue that is in it. */
struct umem *umem_register(const struct device *device, size_t size, enum memory memory);
size_t queue_bytes(const struct queue *queue);
/* Gives the queue the umem's next free pages. */
void queue_place(struct queue *queue, struct umem *umem);
void queue_place_record(struct queue *queue, struct device *device, enum memory memory);
void queue_release(struct queue *queue);

/* devx_objects.c. A queue must have its sizes and its places before it is created. */
void devx_start(struct device *device);
void cq_create(const struct device *device, struct queue *cq);
void rmp_create(const struct device *device, struct queue *rmp);
/* These two make verbs objects, of at least the queue's size, to be used like the others. */
void verbs_cq_create(const struct device *device, struct queue *cq);
void verbs_srq_create(const struct device *device, struct queue *srq);
/* `rmp` may be NULL. A faulty QP is one that the firmware refuses. */
void qp_create(const struct device *device, struct queue *qp, const struct queue *send_cq,
	       const struct queue *receive_cq, const struct queue *rmp, bool faulty);
void dct_create(const struct device *device, struct queue *dct, const struct queue *cq,
		const struct queue *rmp);
void qp_connect(const struct device *device, struct queue *qp, u32 peer);
/* To ERR or RESET. */
void qp_move(struct queue *qp, u16 opcode);
void queue_destroy(struct queue *queue);

/* devx_queues.c */
struct request {
	u8 opcode;
	u32 size, rkey, dctn;
	bool signalled;
};

void qp_post(const struct device *device, struct queue *qp, struct request request);
void qp_post_receive(const struct device *device, struct queue *qp);
void rmp_post(const struct device *device, struct queue *rmp);
/* Returns false if there is no new CQE. */
bool cq_poll(struct queue *cq, struct mlx5_cqe64 *cqe);

/* devx_pair.c */
void devx_pair_connect(struct pair *pair);
/* Moves both QPs to ERR. */
void devx_pair_break(struct pair *pair);
void devx_pair_fail_to_close(struct pair *pair);
void devx_pair_reset(struct pair *pair);
void devx_pair_close(struct pair *pair);

/* devx_traffic.c */
void group_poll(struct group *group);
/* Posts on each open DEVX pair in turn, and waits only for room. */
void devx_traffic(struct pair *pairs, size_t count, unsigned int each, enum kind kind,
		  uint32_t size);
void devx_pair_settle(struct pair *pair);
/* A write with the wrong key. */
void devx_pair_fail(struct pair *pair);

/* devx.c. Options are words, or NAME=NUMBER, between spaces. */
bool has_option(const char *options, const char *name);
u32 option_value(const char *options, const char *name, u32 otherwise);

/* devx_lies.c */
#define LIE_OUTPUT_BYTES 64
void devx_lies(struct device *device, unsigned int seed, unsigned int count);
/* Where the command's output must go, or NULL if no lies are being told. */
u8 *lie_begin(u8 *in);
/* The number that the firmware really gave. */
u32 lie_end(void);

#endif
