// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/cells.h"

#include <infiniband/mlx5dv.h>

#include "collect/registry/cells.h"
#include "util/util.h"

/* The status that libmlx5 gives the program for each syndrome. Any other is a general error. */
static const uint8_t statuses[UINT8_MAX + 1] = {
	[MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR] = IBV_WC_LOC_LEN_ERR,
	[MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR] = IBV_WC_LOC_QP_OP_ERR,
	[MLX5_CQE_SYNDROME_LOCAL_PROT_ERR] = IBV_WC_LOC_PROT_ERR,
	[MLX5_CQE_SYNDROME_WR_FLUSH_ERR] = IBV_WC_WR_FLUSH_ERR,
	[MLX5_CQE_SYNDROME_MW_BIND_ERR] = IBV_WC_MW_BIND_ERR,
	[MLX5_CQE_SYNDROME_BAD_RESP_ERR] = IBV_WC_BAD_RESP_ERR,
	[MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR] = IBV_WC_LOC_ACCESS_ERR,
	[MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR] = IBV_WC_REM_INV_REQ_ERR,
	[MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR] = IBV_WC_REM_ACCESS_ERR,
	[MLX5_CQE_SYNDROME_REMOTE_OP_ERR] = IBV_WC_REM_OP_ERR,
	[MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR] = IBV_WC_RETRY_EXC_ERR,
	[MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR] = IBV_WC_RNR_RETRY_EXC_ERR,
	[MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR] = IBV_WC_REM_ABORT_ERR,
};

static const struct {
	reason_set sends;
	reason_set receives;
} fault_reasons[FAULT_COUNT] = {
	[FAULT_NO_ROOM] = { REASON(tracking_map_full), REASON(tracking_map_full) },
	[FAULT_NO_FINAL_READ] = { REASON(no_final_read), REASON(no_final_read) },
	[FAULT_SQ_UNREADABLE] = { .sends = REASON(sq_mismatch) },
	[FAULT_SQ_INVALID] = { .sends = REASON(sq_mismatch) },
	[FAULT_WQES_MISSED] = { .sends = REASON(wqes_missed) },
	[FAULT_UNKNOWN_OPCODE] = { .sends = REASON(unknown_opcode) },
	[FAULT_CQ_UNREADABLE] = { .receives = REASON(cq_unreadable) },
	[FAULT_CQ_RESIZED] = { .receives = REASON(cq_resized) },
	[FAULT_CQ_DBREC_UNUSED] = { .receives = REASON(cq_doorbell_unused) },
	[FAULT_CQE_COMPRESSION] = { .receives = REASON(cqe_compression) },
	[FAULT_CQES_MISSED] = { .receives = REASON(cqes_missed) },
};

/* No other source takes a DEVX QP's send queue over. */
static reason_set reasons_of_sq_fault(const struct qp *qp, uint32_t fault)
{
	return qp->identity.is_devx && fault == FAULT_SQ_UNREADABLE ? REASON(sq_unreadable) :
								      fault_reasons[fault].sends;
}

/* The reader's error_index() has a syndrome where others have a status. */
static uint32_t with_status(uint32_t index)
{
	if (!index)
		return 0;
	return error_index(statuses[cell_status(index)] ?: IBV_WC_GENERAL_ERR,
			   index >> ERROR_STATUS_BITS);
}

static void add_entries(struct coverage *coverage, struct cell gained, reason_set lapped)
{
	coverage->read_entries += gained.count;
	coverage->unread_entries += gained.bytes;
	coverage->reasons |= gained.bytes ? lapped : 0;
}

void reader_cells_begin(struct qp *qp, uint64_t now_ns)
{
	qp->outstanding =
		(struct outstanding){ .seen_ns = now_ns, .completed = qp->outstanding.completed };
}

static void take_outstanding(struct qp *qp, struct cell now)
{
	qp->outstanding.wrs = (uint32_t)now.count;
	qp->outstanding.signaled = now.count & OUTSTANDING_SIGNALED;
	qp->outstanding.completed = now.bytes;
	if (now.count & OUTSTANDING_UNKNOWN)
		qp->outstanding.seen_ns = 0;
}

static void take_queue_cell(struct qp *qp, uint32_t index, struct cell now, struct cell gained,
			    bool sends)
{
	uint32_t fault = index - QUEUE_FAULT;

	if (index == QUEUE_WQEBBS && sends) {
		add_entries(&qp->sends, gained, REASON(queue_lapped));
	} else if (index == QUEUE_CQES) {
		add_entries(&qp->receives, gained, REASON(cq_lapped));
	} else if (index == QUEUE_MOVED) {
		qp->sends.moved_ns = now.count;
	} else if (index == QUEUE_OUTSTANDING) {
		take_outstanding(qp, now);
	} else if (index == QUEUE_PAST_ERROR) {
		qp->errors.past_error = with_status(now.count);
		qp->errors.past_flush = now.bytes;
	} else if (index == QUEUE_FINAL_ERROR && gained.bytes) {
		qp->errors.final = with_status(now.count);
		/* It came before the end, if only just. */
		qp->errors.final_ns = now.bytes - NS_PER_MS;
	} else if (fault < FAULT_COUNT && gained.count) {
		qp->sends.reasons |= sends ? reasons_of_sq_fault(qp, fault) : 0;
		qp->sends.may_have_wrapped |= sends && fault == FAULT_MAY_HAVE_WRAPPED;
		qp->receives.may_have_wrapped |= fault == FAULT_CQ_LAPS_UNKNOWN;
		qp->receives.reasons |= fault_reasons[fault].receives;
	}
}

uint32_t reader_cell_take(struct qp *qp, const struct cell_key *key, struct cell now, bool sends,
			  bool receives)
{
	struct qp_cell *cell = cells_get(qp, key->kind, key->index);
	struct cell gained = { now.count - cell->mapped.count, now.bytes - cell->mapped.bytes };
	uint32_t kind = key->kind & ~CELL_OF_READER, fault = key->index - QUEUE_FAULT;

	cell->mapped = now;
	if (kind == CELL_QUEUE) {
		if (sends || receives)
			take_queue_cell(qp, key->index, now, gained, sends);
		return gained.count && fault < FAULT_COUNT ? 1U << fault : 0;
	}
	if (kind >= CELL_EXTRA_WQEBBS) {
		if (sends)
			cells_get(qp, kind - CELL_EXTRA_WQEBBS, key->index)->extra_wqebbs +=
				gained.count;
		return 0;
	}
	if (!(kind < OP_COUNT && kind != OP_RECV ? sends : receives))
		return 0;
	cell = cells_get(qp, kind, kind == CELL_ERROR ? with_status(key->index) : key->index);
	cell->total.count += gained.count;
	if (kind != CELL_ERROR)
		cell->total.bytes += gained.bytes;
	else if (gained.count)
		cell->total.bytes = now.bytes;
	return 0;
}
