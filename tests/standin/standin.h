/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A stand-in for a ConnectX card, enough for the real libmlx5 to run on. As on a card, posting
 * and polling never enter the kernel: a thread watches the doorbell records, consumes WQEs and
 * writes CQEs. It moves no data and has no kernel verbs.
 *
 * Its objects begin with room for mlx5_ib's, and say where their queues are in the same fields.
 */
#ifndef STANDIN_H
#define STANDIN_H

#include <linux/mlx5/driver.h>
#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#include "compat.h"
#include "layout.h" /* made by layout.py */

#define STANDIN_BLOCK 64 /* bytes in a send-queue block, and in a CQE */
#define STANDIN_KEY 0x1000
#define STANDIN_SRQN 1
#define STANDIN_SYNDROME 0x7a11ed

#define REAL_FIELD(object, type, offset) (*(type *)((object)->real + (offset)))

/* A process's memory, pinned and mapped into the kernel. */
struct standin_buffer {
	struct page **pages;
	int count;
	void *mapping;
	void *start;
};

struct standin_db_page {
	u8 real[REAL_DB_PAGE_SIZE] __aligned(8);
	struct ib_umem umem; /* only its address is set */
};

struct standin_cq {
	union {
		struct ib_cq ib;
		u8 real[REAL_CQ_SIZE];
	};
	struct ib_umem *umem;
	struct standin_db_page db_page;
	struct standin_buffer ring;
	u32 entry_size;
	u32 produced;
};

/* The buffers that have been posted to receive into. */
struct standin_rq {
	struct standin_buffer doorbell;
	u16 done;
};

struct standin_srq {
	struct ib_srq ib;
	struct standin_buffer ring;
	struct standin_rq rq;
	u32 stride;
	u32 count;
	u16 next; /* its entries are a linked list */
};

struct standin_qp {
	union {
		struct ib_qp ib;
		u8 real[REAL_QP_SIZE];
	};
	struct standin_db_page db_page;
	struct list_head node;
	struct standin_buffer ring; /* the send queue */
	struct standin_rq rq;	    /* its doorbell record is the send queue's too */
	struct ib_qp_attr attr;
	u32 sq_blocks;
	u16 sq_done;
	u64 unanswered_ns; /* since when its next request has had no peer; else zero */
};

/* Guards the list of QPs and everything that the engine touches. */
extern struct mutex standin_lock;
/* Taken after it, to change a QP's attributes. A query needs only this, so waits for no sweep. */
extern struct mutex standin_attr_lock;
extern struct list_head standin_qps;
extern struct task_struct *standin_thread;
extern const struct ib_device_ops standin_queue_ops, standin_qp_ops, standin_counter_ops;
extern const struct uapi_definition standin_devx[];

int standin_pin(struct standin_buffer *buffer, u64 address, size_t size);
void standin_unpin(struct standin_buffer *buffer);
/* Records a doorbell record's address as mlx5_ib does. */
void standin_set_db(struct mlx5_db *db, struct standin_db_page *page, u64 address);
/* Reads a command from libmlx5, and gives the answer. */
int standin_exchange(struct ib_udata *udata, void *command, size_t command_size, void *answer,
		     size_t answer_size);

struct standin_qp *standin_find_qp(u32 qpn);
/* Returns what a DEVX method does then. */
int standin_refuse(u16 opcode);
/* All its traffic is with itself, and counts as both sent and received. */
void standin_count(u64 bytes, u64 packets);
int standin_engine(void *unused);

#endif
