/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Counts a UCX call from its arguments, on entry. */
#ifndef BPF_SOURCE_UCX_CALL_H
#define BPF_SOURCE_UCX_CALL_H

#include "lib/count.h"
#include "abi/ucx.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

/* The start of ucp_request_param_t, and ucp_dt_iov_t. Both are UCX's stable ABI. */
struct ucp_parameters {
	__u32 mask;
	__u32 flags;
	__u64 request;
	__u64 callback;
	__u64 datatype;
};

struct ucp_iov {
	__u64 buffer;
	__u64 length;
};

#define UCP_HAS_DATATYPE (1 << 3)
/* A datatype is a class, and above that the size of a contiguous one's elements. */
#define UCP_CLASS_BITS 3
#define UCP_CLASS_CONTIGUOUS 0
#define UCP_CLASS_IOV 2
#define UCP_BYTES (1 << UCP_CLASS_BITS)

/* For the verifier, and against garbage. */
#define UCX_MAX_IOVS 256

struct ucx_call {
	__u64 buffer;
	__u64 count; /* of elements */
	__u64 parameters;
	__u64 header_length;
};

/* libbpf 1.1 names only five arguments. A seventh that cannot be read is zero. */
static inline void read_late_arguments(struct pt_regs *ctx, __u64 *sixth, __u64 *seventh)
{
#ifdef __TARGET_ARCH_x86
	*sixth = ctx->r9;
	bpf_probe_read_user(seventh, sizeof(*seventh), (const __u64 *)PT_REGS_SP(ctx) + 1);
#else
	*sixth = ((struct user_pt_regs *)ctx)->regs[5];
	*seventh = ((struct user_pt_regs *)ctx)->regs[6];
#endif
}

static inline struct ucx_call ucx_read_call(struct pt_regs *ctx, __u32 function)
{
	__u64 second = PT_REGS_PARM2(ctx), third = PT_REGS_PARM3(ctx);
	__u64 fourth = PT_REGS_PARM4(ctx), fifth = PT_REGS_PARM5(ctx), sixth, seventh;

	read_late_arguments(ctx, &sixth, &seventh);
	switch (function) {
	case UCX_STREAM_SEND:
		return (struct ucx_call){ second, third, fourth, 0 };
	case UCX_TAG_RECV:
	case UCX_PUT:
	case UCX_GET:
		return (struct ucx_call){ second, third, sixth, 0 };
	case UCX_AM_RECV_DATA:
		return (struct ucx_call){ third, fourth, fifth, 0 };
	case UCX_ATOMIC_OP:
		return (struct ucx_call){ third, fourth, seventh, 0 };
	case UCX_AM_SEND:
		return (struct ucx_call){ fifth, sixth, seventh, fourth };
	default:
		return (struct ucx_call){ second, third, fifth, 0 };
	}
}

/* False if only the program's own callbacks know the size, or if it cannot be read. */
static inline bool ucx_measure(const struct ucx_call *call, __u64 *size)
{
	struct ucp_parameters parameters;
	__u64 datatype, class;

	if (bpf_probe_read_user(&parameters, sizeof(parameters), (const void *)call->parameters))
		return false;
	datatype = parameters.mask & UCP_HAS_DATATYPE ? parameters.datatype : UCP_BYTES;
	class = datatype & ((1 << UCP_CLASS_BITS) - 1);
	*size = call->header_length;
	if (class == UCP_CLASS_CONTIGUOUS) {
		*size += call->count * (datatype >> UCP_CLASS_BITS);
		return true;
	}
	if (class != UCP_CLASS_IOV || call->count > UCX_MAX_IOVS)
		return false;
	for (__u32 i = 0; i < UCX_MAX_IOVS && i < call->count; i++) {
		struct ucp_iov iov;

		if (bpf_probe_read_user(&iov, sizeof(iov),
					(const struct ucp_iov *)call->buffer + i))
			return false;
		*size += iov.length;
	}
	return true;
}

/* A global function, so that the verifier checks the bucket search once and not per iteration. */
__verified_alone int ucx_add(__u64 pid, __u64 start_ns, __u32 function, __u64 size)
{
	count_add(&(struct qp_id){ pid, start_ns }, CELL_UCX + function, size_bucket(size), 1,
		  size);
	return 0;
}

static inline void ucx_count(struct pt_regs *ctx, __u32 pid, __u32 function)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct cell_key first = { { pid, BPF_CORE_READ(task, group_leader, start_boottime) },
				  CELL_UCX_FIRST,
				  0 };
	struct ucx_call call;
	__u64 size;

	if (!bpf_map_lookup_elem(&counts, &first) &&
	    bpf_map_update_elem(&counts, &first, &(struct cell){ 1, function }, BPF_NOEXIST) &&
	    !bpf_map_lookup_elem(&counts, &first))
		count_loss(LOSS_COUNTS_MAP);
	if (function == UCX_WORKER_CREATE)
		return;
	call = ucx_read_call(ctx, function);
	if (ucx_measure(&call, &size))
		ucx_add(pid, first.qp.born_ns, function, size);
	else
		count_add(&first.qp, CELL_UCX + function, UCX_UNSIZED, 1, 0);
}

#endif
