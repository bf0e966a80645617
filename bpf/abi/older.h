/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What user space asks of the program that checks the queues of an older mlx5 QP without BTF. */
#ifndef BPF_ABI_OLDER_H
#define BPF_ABI_OLDER_H

#include "abi/libmlx5.h"

struct older_qp {
	struct qp_id id;
	__u32 pid;
	__u32 thread; /* a live one, in rdmasnoop's pid namespace */
	__u32 qpn;
	__u16 type;
	__u8 is_connected;
	__u8 has_rq;
	struct libmlx5_sq sq;
	struct cq_place cqs[2]; /* `object` is the ibv_cq, or zero if there is none */
	__u32 cqns[2];

	/* The answer. Nothing is known unless the send queue has been proven. */
	struct mlx5_summary queues;
};

#endif
