// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * bpf/verbs_abi.h as the BPF programs see it, against the header of the machine they are for.
 * They learn that machine from another macro than user space, which tests/unit/abi.c covers.
 */
#include <infiniband/verbs.h>

/* Only glibc's headers were to see these. */
#undef __aarch64__
#undef __x86_64__

#include "abi/verbs.h"

#define AGREE(ours, theirs, field) _Static_assert((ours) == offsetof(struct theirs, field), #field)
#define AGREE_ON(ours, theirs, field) AGREE(offsetof(struct ours, field), theirs, field)

AGREE(VERBS_CONTEXT_DEVICE, ibv_context, device);
AGREE(VERBS_CONTEXT_POLL_CQ, ibv_context, ops.poll_cq);
AGREE(VERBS_CONTEXT_POST_SEND, ibv_context, ops.post_send);
AGREE(VERBS_DEVICE_DEV_NAME, ibv_device, dev_name);
AGREE(VERBS_QP_EX_FUNCTIONS, ibv_qp_ex, wr_atomic_cmp_swp);
AGREE(VERBS_QP_EX_FUNCTIONS + 8 * WR_COMPLETE, ibv_qp_ex, wr_complete);
AGREE(VERBS_SGE_LENGTH, ibv_sge, length);
AGREE_ON(verbs_qp_head, ibv_qp, context);
AGREE_ON(verbs_qp_head, ibv_qp, handle);
AGREE_ON(verbs_qp_head, ibv_qp, qp_num);
AGREE_ON(verbs_qp_head, ibv_qp, state);
AGREE_ON(verbs_qp_head, ibv_qp, qp_type);
AGREE_ON(verbs_send_wr, ibv_send_wr, next);
AGREE_ON(verbs_send_wr, ibv_send_wr, sg_list);
AGREE_ON(verbs_send_wr, ibv_send_wr, num_sge);
AGREE_ON(verbs_send_wr, ibv_send_wr, opcode);
