/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Recognises NCCL's protocol in the samples of an RC QP, and counts a receiver's credits. No I/O.
 *
 * A receiver posts a receive, and then writes a small clear-to-send message to its peer. The sender
 * answers with RDMA WRITEs, of which the last has an immediate and asks for a CQE. Each end has one
 * CQ for both directions. If a connection has several QPs on a NIC they share it, and only the
 * first carries clear-to-send messages.
 */
#ifndef COLLECT_CONNECTIONS_NCCL_H
#define COLLECT_CONNECTIONS_NCCL_H

#include "abi/sample.h"
#include "model/connection.h"

/* What is known of the QPs that have posted receives on one CQ. NCCL's flush QP posts none. */
struct nccl_cq {
	unsigned int receivers; /* that it has ever had */
	uint32_t seen;
	uint32_t taken; /* the sum of theirs */
};

/* What a QP's samples have shown so far. */
struct nccl_qp {
	uint32_t seen;
	uint32_t wqe_lengths;
	uint32_t taken;	 /* as its CQ has it */
	bool has_joined; /* it is among its CQ's receivers */
	bool miscounts;	 /* its clear-to-send messages are not one for each receive */
};

/* `cq` is the QP's for receives, and may be NULL if the sample names none. */
void nccl_learn(struct nccl_qp *qp, struct nccl_cq *cq, const struct qp_sample *sample);
/* Whether no later sample can give it a role. */
bool nccl_is_ruled_out(const struct nccl_qp *qp);
enum nccl_role nccl_role_of(const struct nccl_qp *qp, const struct nccl_cq *cq);
/* Of a receiver that has so many `receives` posted and not filled. It may be UNKNOWN. */
int64_t nccl_credits(struct nccl_qp *qp, const struct nccl_cq *cq, const struct qp_sample *sample,
		     uint32_t receives);

#endif
