/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A stand-in for a ConnectX card, enough for the real libmlx5 to run on. As on a card, posting
 * and polling never enter the kernel: a thread watches the doorbell records, consumes WQEs and
 * writes CQEs. It moves no data, checks no keys, and has no kernel verbs, SRQs or DEVX.
 */
#ifndef STANDIN_H
#define STANDIN_H

#include <linux/version.h>
#include <rdma/ib_verbs.h>

#define STANDIN_BLOCK 64 /* bytes in a send-queue block, and in a CQE */

/* A process's memory, pinned and mapped into the kernel. */
struct standin_buffer {
	struct page **pages;
	int count;
	void *mapping;
	void *start;
};

struct standin_cq {
	struct ib_cq ib;
	struct standin_buffer ring;
	u32 entry_size;
	u32 produced;
};

struct standin_qp {
	struct ib_qp ib;
	struct list_head node;
	struct standin_buffer ring;
	struct standin_buffer doorbell;
	struct ib_qp_attr attr;
	u32 sq_offset;
	u32 sq_blocks;
	u16 sq_done;
	u16 rq_done;
};

/* Guards the list of QPs and everything that the engine touches. */
extern struct mutex standin_lock;
extern struct list_head standin_qps;
extern struct task_struct *standin_thread;
extern const struct ib_device_ops standin_queue_ops;

struct standin_qp *standin_find_qp(u32 qpn);
int standin_engine(void *unused);

#endif
