// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/mlx5/cqe.h"

#include <infiniband/mlx5dv.h>
#include <string.h>

#include "abi/mlx5.h"

_Static_assert(CQE_SIZE == sizeof(struct mlx5_cqe64), "see cqe.h");

/* The value of mlx5dv_get_cqe_format() for a compressed CQE, which mlx5dv.h does not name. */
#define FORMAT_COMPRESSED 3
/* Nothing before this offset is decoded. Scatter-to-CQE puts payload there. */
#define DECODED_OFFSET offsetof(struct mlx5_cqe64, byte_cnt)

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

union any_cqe {
	struct mlx5_cqe64 cqe;
	struct mlx5_err_cqe err;
};

/* An SRQ's buffer was not paged in. libmlx5 posts it again, and the program never hears of it. */
static bool is_page_fault(const struct mlx5_err_cqe *err)
{
	return err->syndrome == MLX5_CQE_SYNDROME_REMOTE_ABORTED_ERR &&
	       err->vendor_err_synd == MLX5_CQE_VENDOR_SYNDROME_ODP_PFAULT;
}

static enum cqe_kind kind_of(union any_cqe *raw)
{
	if (mlx5dv_get_cqe_format(&raw->cqe) == FORMAT_COMPRESSED)
		return CQE_COMPRESSED;
	switch (mlx5dv_get_cqe_opcode(&raw->cqe)) {
	case MLX5_CQE_REQ:
		return CQE_SENT;
	case MLX5_CQE_RESP_WR_IMM:
		return CQE_WRITTEN;
	case MLX5_CQE_RESP_SEND:
	case MLX5_CQE_RESP_SEND_IMM:
	case MLX5_CQE_RESP_SEND_INV:
		return CQE_RECEIVED;
	case MLX5_CQE_REQ_ERR:
		return CQE_FAILED;
	case MLX5_CQE_RESP_ERR:
		return is_page_fault(&raw->err) ? CQE_OTHER : CQE_FAILED;
	default:
		return CQE_OTHER;
	}
}

bool cqe_is_blank(const uint8_t *bytes)
{
	return bytes[offsetof(struct mlx5_cqe64, op_own)] >> CQE_OPCODE_SHIFT == MLX5_CQE_INVALID;
}

bool cqe_is_of_lap(const uint8_t *bytes, bool odd)
{
	return !cqe_is_blank(bytes) &&
	       (bytes[offsetof(struct mlx5_cqe64, op_own)] & MLX5_CQE_OWNER_MASK) == odd;
}

bool cqe_decode(struct cqe *cqe, const uint8_t *copy, const uint8_t *again, bool odd)
{
	union any_cqe raw;
	uint8_t opcode;

	/* The NIC writes a CQE atomically, but it can do so in the middle of our copy. */
	if (!cqe_is_of_lap(copy, odd) ||
	    memcmp(copy + DECODED_OFFSET, again + DECODED_OFFSET, CQE_SIZE - DECODED_OFFSET) != 0)
		return false;
	memcpy((uint8_t *)&raw + DECODED_OFFSET, copy + DECODED_OFFSET, CQE_SIZE - DECODED_OFFSET);
	opcode = mlx5dv_get_cqe_opcode(&raw.cqe);
	*cqe = (struct cqe){
		.kind = kind_of(&raw),
		.qpn = be32toh(raw.cqe.sop_drop_qpn) & QPN_MASK,
		.bytes = be32toh(raw.cqe.byte_cnt),
		.wqe_counter = be16toh(raw.cqe.wqe_counter),
		.status = statuses[raw.err.syndrome] ?: IBV_WC_GENERAL_ERR,
		.vendor_error = raw.err.vendor_err_synd,
		.is_send = opcode == MLX5_CQE_REQ || opcode == MLX5_CQE_REQ_ERR,
	};
	return true;
}
