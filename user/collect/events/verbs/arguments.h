/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The arguments of a uverbs command, which are the same in whichever form it was given. No I/O. */
#ifndef COLLECT_EVENTS_VERBS_ARGUMENTS_H
#define COLLECT_EVENTS_VERBS_ARGUMENTS_H

#include "abi/call.h"
#include "model/event.h"

enum argument {
	ARG_NONE,
#define ARGUMENT(name, form) ARG_##name,
#include "collect/events/verbs/arguments.def"
	ARGUMENT_COUNT
};

struct arguments {
	bool has[ARGUMENT_COUNT];
	uint64_t of[ARGUMENT_COUNT]; /* zero if it was not given */
	uint8_t gid[GID_SIZE];	     /* the value of dgid or mgid */
};

/* The bits of modify_qp's attr_mask, in the order of enum ibv_qp_attr_mask. */
enum {
	QP_STATE = 1 << 0,
	QP_CUR_STATE = 1 << 1,
	QP_EN_SQD_ASYNC_NOTIFY = 1 << 2,
	QP_ACCESS_FLAGS = 1 << 3,
	QP_PKEY_INDEX = 1 << 4,
	QP_PORT = 1 << 5,
	QP_QKEY = 1 << 6,
	QP_AV = 1 << 7,
	QP_PATH_MTU = 1 << 8,
	QP_TIMEOUT = 1 << 9,
	QP_RETRY_CNT = 1 << 10,
	QP_RNR_RETRY = 1 << 11,
	QP_RQ_PSN = 1 << 12,
	QP_MAX_QP_RD_ATOMIC = 1 << 13,
	QP_ALT_PATH = 1 << 14,
	QP_MIN_RNR_TIMER = 1 << 15,
	QP_SQ_PSN = 1 << 16,
	QP_MAX_DEST_RD_ATOMIC = 1 << 17,
	QP_PATH_MIG_STATE = 1 << 18,
	QP_CAP = 1 << 19,
	QP_DEST_QPN = 1 << 20,
	QP_RATE_LIMIT = 1 << 25,
};

/* Likewise modify_srq's. */
enum {
	SRQ_MAX_WR = 1 << 0,
	SRQ_LIMIT = 1 << 1,
};

/* Returns false if the command's layout is not known. `input` is untrusted. */
bool arguments_decode(struct arguments *arguments, const struct call_name *name,
		      const struct call_input *input);
const char *argument_name(enum argument argument);
/* Adds them as details, except for those that the event has already. */
void arguments_show(struct rdma_event *event, const struct arguments *arguments);
/* For a command whose layout is not known: adds its attributes by number, or its body's words. */
void arguments_show_raw(struct rdma_event *event, const struct call_input *input);

#endif
