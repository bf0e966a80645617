/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The fields of the block layer's types that bpf/ reads. They are the core kernel's. */
#ifndef VMLINUX_BLOCK_H
#define VMLINUX_BLOCK_H

#include <linux/types.h>

#define REQ_OP_MASK 0xff

/* The odd operations are those whose data goes to the device. */
enum req_op {
	REQ_OP_READ,
	REQ_OP_WRITE,
};

enum mq_rq_state {
	MQ_RQ_IN_FLIGHT = 1,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct blk_mq_hw_ctx {
	struct request_queue *queue;
};

struct request {
	struct request_queue *q;
	struct blk_mq_hw_ctx *mq_hctx;
	__u32 cmd_flags;
	__u32 __data_len;
	enum mq_rq_state state;
};

#pragma clang attribute pop

#endif
