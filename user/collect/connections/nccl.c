// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/connections/nccl.h"

#include <strings.h>
#include <sys/param.h>

/* A connection has no more under way. If it posts receives in advance, it keeps 256 posted. */
#define MAX_REQUESTS 32
#define MAX_MERGED_NICS 4

#define NEVER_OF_NCCL (SEEN_OTHER_WR | SEEN_RECEIVED_SEND | SEEN_TWO_CQS)
#define NEVER_OF_SENDERS (NEVER_OF_NCCL | SEEN_RECEIVE)
#define NEVER_OF_RECEIVERS (NEVER_OF_NCCL | SEEN_OTHER_WRITE | SEEN_WRITE_WITH_IMM)

void nccl_learn(struct nccl_qp *qp, struct nccl_cq *cq, const struct qp_sample *sample)
{
	bool has_rq = sample->has & SAMPLE_RQ;

	qp->seen |= sample->seen;
	qp->wqe_lengths |= sample->wqe_lengths;
	if (has_rq && (sample->rq_index || sample->taken))
		qp->seen |= SEEN_RECEIVE;
	if (!cq || !has_rq || !(qp->seen & SEEN_RECEIVE))
		return;
	cq->receivers += !qp->has_joined;
	cq->seen |= qp->seen;
	cq->taken += sample->taken - qp->taken;
	qp->taken = sample->taken;
	qp->has_joined = true;
}

bool nccl_is_ruled_out(const struct nccl_qp *qp)
{
	return qp->seen & NEVER_OF_SENDERS && qp->seen & NEVER_OF_RECEIVERS;
}

enum nccl_role nccl_role_of(const struct nccl_qp *qp, const struct nccl_cq *cq)
{
	if (qp->seen & SEEN_WRITE_WITH_IMM && !(qp->seen & NEVER_OF_SENDERS))
		return NCCL_SENDER;
	if (qp->has_joined && cq->seen & SEEN_SMALL_WRITE && !(cq->seen & NEVER_OF_RECEIVERS))
		return NCCL_RECEIVER;
	return NCCL_NONE;
}

/* Zero unless all its WQEs have been of one length. Only inline ones can be longer than 1. */
static uint32_t wqe_length(const struct nccl_qp *qp)
{
	return qp->wqe_lengths && powerof2(qp->wqe_lengths) ? ffs((int)qp->wqe_lengths) - 1 : 0;
}

/* Merged NICs each get a receive for every message, and take turns to tell the peer. */
static bool takes_turns(const struct qp_sample *sample, uint32_t mask)
{
	for (uint32_t nics = 2; nics <= MAX_MERGED_NICS; nics++)
		if (((sample->rq_index - nics * sample->sq_index + nics) & mask) <= 2 * nics)
			return true;
	return false;
}

/*
 * For several QPs whose receives are posted in advance. The first has all the credits. A message
 * takes a receive on each QP in turn, or on all of them if its data is split. Near a wrap of the
 * indices both can fit, and then the smaller count is taken.
 */
static int64_t credits_of_several(const struct nccl_qp *qp, const struct nccl_cq *cq,
				  const struct qp_sample *sample)
{
	const uint32_t answers[] = { cq->taken, sample->taken };
	uint32_t mask = sample->sq_mask & sample->rq_mask, length = wqe_length(qp);
	int64_t least = UNKNOWN;
	bool is_overtaken = false;

	if (!(qp->seen & SEEN_SMALL_WRITE))
		return 0;
	for (size_t i = 0; length && i < ARRAY_SIZE(answers); i++) {
		uint32_t told = (sample->sq_index - length * answers[i]) & mask;

		if (told % length)
			continue;
		if (told / length <= MAX_REQUESTS && (least == UNKNOWN || told / length < least))
			least = told / length;
		/* The other QPs are read later, and may have had answers since. */
		is_overtaken |= (-told & mask) / length <= MAX_REQUESTS;
	}
	return least == UNKNOWN && is_overtaken ? 0 : least;
}

int64_t nccl_credits(struct nccl_qp *qp, const struct nccl_cq *cq, const struct qp_sample *sample,
		     uint32_t receives)
{
	int64_t posted = receives <= MAX_REQUESTS ? (int64_t)receives : UNKNOWN;
	uint32_t mask = sample->sq_mask & sample->rq_mask, length = wqe_length(qp), told;

	/* They have been flushed, or there are none. */
	if (!receives)
		return 0;
	if (cq->receivers > 1 && posted == UNKNOWN)
		return credits_of_several(qp, cq, sample);
	if (cq->receivers > 1 || !length)
		return posted;
	/* Its clear-to-send messages less those that were answered, in the units of the index. */
	told = (sample->sq_index - length * sample->taken) & mask;
	qp->miscounts |= told % length || told / length > receives;
	if (!qp->miscounts)
		return told / length <= MAX_REQUESTS ? (int64_t)(told / length) : UNKNOWN;
	/* Inline WQEs may have had other lengths before the first profile. */
	return length > 1 || takes_turns(sample, mask) ? posted : UNKNOWN;
}
