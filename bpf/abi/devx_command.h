/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Decodes the firmware commands that DEVX passes through the kernel, and the answers to queries. A
 * process writes the commands, so any bytes are accepted. tests/unit/devx_commands.c checks the
 * offsets against the kernel's mlx5_ifc.h.
 */
#ifndef BPF_ABI_DEVX_COMMAND_H
#define BPF_ABI_DEVX_COMMAND_H

#include "abi/devx.h"
#include "abi/mlx5.h"

/* Every command that is decoded, and every answer, has its fields within this many bytes. */
#define DEVX_COMMAND_SIZE 0x110
/* Where a command or an answer has the number of its object, and its context. */
#define DEVX_NUMBER_AT 8
#define DEVX_QPC_AT 0x18
#define DEVX_CQC_AT 0x10
#define DEVX_DCTC_AT 0x10

#define DEVX_NO_STATE 0xff

/* A place in a umem. */
struct devx_memory {
	__u64 offset;
	__u32 umem;
};

/* A QP's, a DCT's or a CQ's context. An answer does not have the `buffer`. */
struct devx_context {
	struct devx_memory buffer;
	struct devx_memory dbrec;
	__u32 entries; /* of the send queue or the CQ; zero if there is no send queue */
	__u32 entry_size;
	__u32 rq_size;	   /* the bytes of the buffer before the send queue */
	__u32 cqns[2];	   /* for sends, and for receives; zero: it has no use for one */
	__u32 cqes_so_far; /* of a CQ */
	__u32 mtu;
	__u32 peer_qpn;
	__u32 sq_psn;
	__u32 rq_psn;
	__u16 type; /* QP_TYPE_DRIVER if its WQEs cannot be decoded */
	__u16 peer_lid;
	__u8 state;
	__u8 port;
	__u8 gid_index;
	__u8 access;
	__u8 optional_access; /* those flags that a command's opt_param_mask names */
	__u8 max_rd_atomic;
	__u8 max_dest_rd_atomic;
	__u8 is_unreadable; /* it has no doorbell record, or its CQEs are not written in turn */
	__u8 peer_gid[GID_SIZE];
};

#define DEVX_INLINE static inline __attribute__((always_inline))

/* The field of this width that begins so many bits into a context. None crosses a 32-bit word. */
DEVX_INLINE __u32 devx_bits(const __u8 *context, __u32 at, __u32 width)
{
	const __u8 *word = context + (__u64)at / 32 * 4;
	__u32 value = (__u32)word[0] << 24 | word[1] << 16 | word[2] << 8 | word[3];

	return value >> (32 - width - at % 32) & (__u32)((1ULL << width) - 1);
}

DEVX_INLINE __u64 devx_bits64(const __u8 *context, __u32 at)
{
	return (__u64)devx_bits(context, at, 32) << 32 | devx_bits(context, at + 32, 32);
}

DEVX_INLINE __u32 devx_opcode_of(const __u8 *command)
{
	return devx_bits(command, 0, 16);
}

DEVX_INLINE __u32 devx_number_of(const __u8 *command)
{
	return devx_bits(command + DEVX_NUMBER_AT, 8, 24);
}

DEVX_INLINE enum devx_kind devx_kind_created_by(__u32 opcode)
{
	switch (opcode) {
	case FIRMWARE_CREATE_CQ:
		return DEVX_CQ;
	case FIRMWARE_CREATE_QP:
		return DEVX_QP;
	case FIRMWARE_CREATE_DCT:
		return DEVX_DCT;
	case FIRMWARE_CREATE_SQ:
	case FIRMWARE_CREATE_RQ:
		return DEVX_ETHERNET;
	default:
		return DEVX_OTHER;
	}
}

/* The state in which a command leaves its QP or DCT, or DEVX_NO_STATE. */
DEVX_INLINE __u8 devx_state_after(__u32 opcode)
{
	switch (opcode) {
	case FIRMWARE_2RST_QP:
		return QP_STATE_RESET;
	case FIRMWARE_RST2INIT_QP:
		return QP_STATE_INIT;
	case FIRMWARE_INIT2RTR_QP:
		return QP_STATE_RTR;
	case FIRMWARE_RTR2RTS_QP:
	case FIRMWARE_SQERR2RTS_QP:
	case FIRMWARE_SQD2RTS_QP:
		return QP_STATE_RTS;
	case FIRMWARE_2ERR_QP:
	case FIRMWARE_DRAIN_DCT:
		return QP_STATE_ERR;
	default:
		return DEVX_NO_STATE;
	}
}

DEVX_INLINE __u8 devx_access(__u32 read, __u32 write, __u32 atomic)
{
	return read * ACCESS_REMOTE_READ | write * ACCESS_REMOTE_WRITE |
	       atomic * ACCESS_REMOTE_ATOMIC;
}

DEVX_INLINE __u16 devx_type(__u32 service, bool has_sq)
{
	/* RC, UC and UD come first, in the order that verbs have them in. */
	if (service <= QP_TYPE_UD - QP_TYPE_RC)
		return QP_TYPE_RC + service;
	if (service == QPC_ST_XRC)
		return has_sq ? QP_TYPE_XRC_INI : QP_TYPE_XRC_TGT;
	return service == QPC_ST_DCI ? QP_TYPE_DCI : QP_TYPE_DRIVER;
}

DEVX_INLINE __u8 devx_state(__u32 code)
{
	if (code <= QP_STATE_RTS || code == QP_STATE_ERR)
		return code;
	return code == QPC_STATE_SQER ? QP_STATE_SQE : QP_STATE_SQD;
}

DEVX_INLINE void devx_decode_qpc(struct devx_context *to, const __u8 *qpc)
{
	const __u8 *path = qpc + 0x18;
	__u32 rq_type = devx_bits(qpc, 0x565, 3);
	bool has_sq = !devx_bits(qpc, 0x50, 1);

	to->state = devx_state(devx_bits(qpc, 0x00, 4));
	to->type = devx_type(devx_bits(qpc, 0x08, 8), has_sq);
	to->entries = has_sq ? 1U << devx_bits(qpc, 0x51, 4) : 0;
	to->entry_size = WQEBB_SIZE;
	to->rq_size = rq_type == QPC_RQ_OWN ?
			      SEGMENT_SIZE << (devx_bits(qpc, 0x49, 4) + devx_bits(qpc, 0x4d, 3)) :
			      0;
	to->cqns[0] = has_sq ? devx_bits(qpc, 0x3e8, 24) : 0;
	to->cqns[1] = rq_type != QPC_RQ_NONE ? devx_bits(qpc, 0x4e8, 24) : 0;
	to->is_unreadable = devx_bits(qpc, 0x80, 2) || to->type == QP_TYPE_DRIVER;
	to->dbrec = (struct devx_memory){ devx_bits64(qpc, 0x500), devx_bits(qpc, 0x720, 32) };
	to->mtu = verbs_mtu_bytes(devx_bits(qpc, 0x40, 3));
	to->peer_qpn = devx_bits(qpc, 0xa8, 24);
	to->sq_psn = devx_bits(qpc, 0x3c8, 24);
	to->rq_psn = devx_bits(qpc, 0x4a8, 24);
	to->access = devx_access(devx_bits(qpc, 0x490, 1), devx_bits(qpc, 0x491, 1),
				 devx_bits(qpc, 0x492, 1));
	to->max_rd_atomic = 1U << devx_bits(qpc, 0x388, 3);
	to->max_dest_rd_atomic = 1U << devx_bits(qpc, 0x488, 3);
	to->peer_lid = devx_bits(path, 0x30, 16);
	to->gid_index = devx_bits(path, 0x48, 8);
	to->port = devx_bits(path, 0x128, 8);
	__builtin_memcpy(to->peer_gid, path + 0x10, GID_SIZE);
}

DEVX_INLINE void devx_decode_dctc(struct devx_context *to, const __u8 *dctc)
{
	to->type = QP_TYPE_DCT;
	to->state = devx_bits(dctc, 0x04, 4) ? QP_STATE_ERR : QP_STATE_RTR;
	to->cqns[1] = devx_bits(dctc, 0x48, 24);
	to->mtu = verbs_mtu_bytes(devx_bits(dctc, 0x145, 3));
	to->port = devx_bits(dctc, 0x148, 8);
}

DEVX_INLINE void devx_decode_cqc(struct devx_context *to, const __u8 *cqc)
{
	__u32 log_size = devx_bits(cqc, 0x63, 5);

	to->entry_size = CQE_SIZE << (devx_bits(cqc, 0x08, 3) != 0);
	to->entries = 1U << log_size;
	/* A collapsed CQ has every CQE in its first entry, and a compressed one many in each. */
	to->is_unreadable =
		devx_bits(cqc, 0x0b, 1) || devx_bits(cqc, 0x11, 1) || to->entries > CQ_MAX_ENTRIES;
	to->cqes_so_far = devx_bits(cqc, 0x168, 24);
	to->dbrec = (struct devx_memory){ devx_bits64(cqc, 0x1c0), devx_bits(cqc, 0x20, 32) };
}

/* For a command that creates an object of this kind or modifies a QP, and for a query's answer. */
DEVX_INLINE void devx_decode(struct devx_context *to, enum devx_kind kind,
			     const __u8 command[DEVX_COMMAND_SIZE])
{
	*to = (struct devx_context){};
	if (kind == DEVX_QP) {
		devx_decode_qpc(to, command + DEVX_QPC_AT);
		to->optional_access =
			devx_access(devx_bits(command, 0x9e, 1), devx_bits(command, 0x9c, 1),
				    devx_bits(command, 0x9d, 1));
		to->buffer = (struct devx_memory){ devx_bits64(command, 0x800),
						   devx_bits(command, 0x840, 32) };
	} else if (kind == DEVX_CQ) {
		devx_decode_cqc(to, command + DEVX_CQC_AT);
		to->buffer = (struct devx_memory){ devx_bits64(command, 0x280),
						   devx_bits(command, 0x2c0, 32) };
	} else if (kind == DEVX_DCT) {
		devx_decode_dctc(to, command + DEVX_DCTC_AT);
	}
}

/* The process's address for these bytes of a umem. Zero if it has none, or they reach outside. */
DEVX_INLINE __u64 devx_address_in(const struct devx_object *umem, __u64 offset, __u64 size)
{
	if (!umem->address || offset > umem->length || size > umem->length - offset)
		return 0;
	return umem->address + offset;
}

DEVX_INLINE __u64 devx_buffer_size(const struct devx_context *context)
{
	return context->rq_size + (__u64)context->entries * context->entry_size;
}

/* `buffer` and `dbrec` are addresses in the process, or zero for memory that cannot be read. */
DEVX_INLINE void devx_place_sq(struct mlx5_places *all, const struct devx_context *context,
			       __u64 buffer, __u64 dbrec)
{
	all->sq = buffer && !context->is_unreadable ? buffer + context->rq_size : 0;
	all->sq_dbrec = dbrec ? dbrec + DBREC_SEND_OFFSET : 0;
	all->sq_wqebbs = context->entries;
	all->has_rq = context->rq_size != 0;
	all->lacks_sq = false;
}

/* Fills in what an update says of a QP that has entered this state, or is found in it. */
DEVX_INLINE void devx_describe(struct kernel_update *update, const struct devx_context *context,
			       __u32 has)
{
	update->has |= has;
	update->port = context->port;
	update->mtu = has & HAS_PEER_ADDRESS ? context->mtu : 0;
	update->sq_psn = context->sq_psn;
	update->rq_psn = context->rq_psn;
	update->peer_qpn = context->peer_qpn;
	update->peer_lid = context->peer_lid;
	update->gid_index = context->gid_index;
	update->access = context->access;
	update->access_given = update->kind == UPDATE_QUERIED || update->state == QP_STATE_INIT ?
				       ACCESS_REMOTE_ALL :
				       context->optional_access;
	update->max_rd_atomic = context->max_rd_atomic;
	update->max_dest_rd_atomic = context->max_dest_rd_atomic;
	__builtin_memcpy(update->peer_gid, context->peer_gid, GID_SIZE);
}

#endif
