/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* QPs. A DCT and an Ethernet send queue are kept as QPs too. */
#ifndef CONNECTX_QP_H
#define CONNECTX_QP_H

#include <sys/queue.h>

#include "buffer.h"
#include "counters.h"
#include "cq.h"
#include "tally.h"

enum qp_state {
	QP_RESET = MLX5_QPC_STATE_RST,
	QP_INIT = MLX5_QPC_STATE_INIT,
	QP_RTR = MLX5_QPC_STATE_RTR,
	QP_RTS = MLX5_QPC_STATE_RTS,
	QP_ERROR = MLX5_QPC_STATE_ERR,
};

/* The context's service types, and two of the model's own. */
enum qp_type {
	QP_RC = MLX5_QPC_ST_RC,
	QP_UC = MLX5_QPC_ST_UC,
	QP_UD = MLX5_QPC_ST_UD,
	QP_XRC = MLX5_QPC_ST_XRC,
	QP_DCI = MLX5_QPC_ST_DCI,
	QP_SMI = MLX5_QPC_ST_QP0,
	QP_GSI = MLX5_QPC_ST_QP1,
	QP_UMR = MLX5_QPC_ST_REG_UMR,
	QP_DCT = 0x100,
	QP_ETHERNET,
};

enum {
	RQ_OWN = 0,
	RQ_SHARED = 1,
	RQ_NONE = 3
};
enum {
	RECORD_RECEIVES,
	RECORD_SENDS
};

/* The context's MTU is the logarithm of a multiple of this. */
#define MTU_UNIT 128U

#define QPC(qp, field) GET(qpc, (qp)->context, field)
#define QP_COUNT(qp, counter) COUNTER_ADD(QPC(qp, counter_set_id), counter)

/* A WR's place on a slow link. It is zero until the WR has one. */
struct wire_turn {
	u64 taken_at, ends_at;
};

struct qp {
	/* scheduler.c's */
	struct {
		TAILQ_ENTRY(qp) link;
		u64 busy_until; /* 0 while it is quiet */
	} schedule;

	/* requester.c's */
	struct {
		u16 consumed;	/* in WQEBBs */
		u16 delayed_to; /* the doorbell's value when the current delay began */
		u16 sent;	/* WQEBBs beyond `consumed` whose packets have PSNs */
		u32 psn;	/* of the WQE at `consumed` */
		enum outcome blocked_by;
		u64 delayed_until, blocked_since, next_probe;
		struct wire_turn turn;
	} sq;

	/* responder.c's */
	u16 rq_consumed;

	/* What a test has asked for. */
	struct qp_faults {
		bool drop;
		u64 delay_ns;
	} faults;

	enum qp_state state;
	enum qp_type type;
	u32 number, sq_offset, sq_wqebbs;
	const u32 *record;
	struct buffer buffer;
	struct tally *tally;
	u8 context[SIZE(qpc)];
	u8 dct_context[SIZE(dctc)];
};

static inline bool qp_is_datagram(enum qp_type type)
{
	return type == QP_UD || type == QP_GSI;
}

static inline bool qp_is_reliable(enum qp_type type)
{
	return type != QP_UC && !qp_is_datagram(type);
}

static inline u32 qp_mtu(const struct qp *qp)
{
	return MTU_UNIT << QPC(qp, mtu);
}

enum wqe_format qp_wqe_format(enum qp_type type);
/* By the number that packets bear, so that 1 is the GSI QP. */
struct qp *qp_find(u32 qpn);
u32 qp_wire_number(const struct qp *qp);
/* Moves the QP to the error state, in which its WRs are flushed. */
void qp_fail(struct qp *qp);
/* Writes a CQE in error for a send or a receive, and counts it. */
void qp_complete_in_error(struct qp *qp, u32 cqn, struct completion completion,
			  enum outcome syndrome);

/* While this is set, a new QP gets the lowest free number. */
void qp_reuse_numbers(bool reuse);
void qp_clear_faults(void);

/* For qp_commands.c. The first returns NULL if there is no room. */
struct qp *qp_new(enum qp_type type, u32 uid, bool has_sq);
void qp_free(struct qp *qp);

#endif
