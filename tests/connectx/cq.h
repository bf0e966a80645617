/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Completion queues. */
#ifndef CONNECTX_CQ_H
#define CONNECTX_CQ_H

#include "command.h"

enum cqe_type {
	CQE_REQUEST = 0,
	CQE_WRITE_IMM = 1,
	CQE_SEND = 2,
	CQE_SEND_IMM = 3,
	CQE_SEND_INVALIDATE = 4,
	CQE_RESIZE = 5,
	CQE_REQUEST_ERROR = 13,
	CQE_RESPONSE_ERROR = 14,
};

/* What goes into a CQE, in the host's byte order. */
struct completion {
	enum cqe_type type;
	u32 qpn, user_index, length, immediate, source_qpn;
	u16 wqe_index, source_lid;
	u8 opcode, network_flags, syndrome, vendor_syndrome;
	bool solicited;
	const u8 *payload; /* to be scattered to the CQE, if it is not NULL */
};

bool cq_is_devx(u32 cqn);
/* Whether a payload goes into the CQE, given the QP's cs_req or cs_res. */
bool cq_takes_payload(u32 cqn, u32 setting, u32 length);
/* Whether successful CQEs bear the time, as they do at first. */
void cq_stamp(bool value);
void cq_push(u32 cqn, const struct completion *completion);
/* Raises an event for each armed CQ that has new CQEs. */
void cq_notify_all(void);

enum status cq_create(struct command *command);
enum status cq_modify(struct command *command);
enum status cq_query(struct command *command);
enum status cq_destroy(struct command *command);

#endif
