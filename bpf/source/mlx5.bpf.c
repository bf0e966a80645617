// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Counts the WQEs and CQEs of processes on mlx5, in the pages that the driver has pinned for their
 * queues. Discovery says where those are; nothing here needs a module's BTF. User space runs
 * `command` to poll them. Kprobes start a QP before it can post, and read it a last time as it
 * ends.
 */
#include "lib/hook.h"
#include "lib/pages.h"
#include "source/mlx5/life.h"
#include "source/mlx5/sample.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>
#include <rdma/mlx5-abi.h>

/* Whether discovery has BTF, which decides how it names a CQ. */
const volatile bool has_btf;
/* Whether kretprobes run with interrupts off, so that a last read waits for a later kprobe. */
const volatile bool defers_resets;

enum call_kind {
	CALL_RESET,
	CALL_RESET_DONE,
	CALL_DESTROY,
	CALL_DEVX_DESTROY,
	CALL_RESIZE,
};

/* A call that `finish` has to act on before it is over. */
struct call {
	__u64 stack;  /* the stack pointer at its return */
	__u64 object; /* the QP, or the CQ as its place names it */
	__u64 time_ns;
	__u32 kind;
};

/* By thread. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct call);
} calls SEC(".maps");

static __always_inline void call_begin(struct pt_regs *ctx, struct call *call)
{
	__u64 thread = bpf_get_current_pid_tgid();

	call->stack = PT_REGS_SP(ctx) + RETURN_ADDRESS_SIZE;
	bpf_map_update_elem(&calls, &thread, call, BPF_ANY);
}

/* The kernel misses a return if too many threads are in the function at once. */
static __always_inline void call_forget(void)
{
	__u64 thread = bpf_get_current_pid_tgid();

	bpf_map_delete_elem(&calls, &thread);
}

static __always_inline void qp_ending(struct pt_regs *ctx, __u64 qp, enum call_kind kind)
{
	struct call call = { .object = qp, .time_ns = bpf_ktime_get_ns(), .kind = kind };

	qp_set_ending(call.object, call.time_ns);
	call_begin(ctx, &call);
}

/*
 * Runs on entry to three functions: ib_modify_qp_with_udata(), whose arguments are the QP, an
 * ib_qp_attr and a mask; mlx5_ib's handler of DEVX modifications; and alloc_commit_idr_uobject(),
 * whose argument may be a new DCT.
 */
SEC("kprobe/ib_modify_qp_with_udata")
int modify(struct pt_regs *ctx)
{
	__u64 qp = PT_REGS_PARM1(ctx), thread = bpf_get_current_pid_tgid();
	struct devx_call *devx = bpf_map_lookup_elem(&devx_calls, &thread);
	struct mlx5_places *all = places_of(qp);
	__u32 entered = QP_STATE_RTR;

	call_forget();
	if (all && !all->is_devx) {
		if (!(PT_REGS_PARM3(ctx) & IB_QP_STATE))
			return 0;
		entered = word_at(PT_REGS_PARM2(ctx));
	} else if (devx && devx->method == METHOD_MODIFY) {
		qp = devx->qp;
		entered = devx->state;
		all = places_of(qp);
	} else if (all && all->type != QP_TYPE_DCT) {
		return 0;
	}
	if (all && entered == QP_STATE_RESET) {
		all->is_connected = false;
		qp_ending(ctx, qp, CALL_RESET);
	} else if (all) {
		qp_entering(qp, entered);
	}
	return 0;
}

/* Also on entry to devx_obj_cleanup(), which releases no pages. */
SEC("kprobe/ib_destroy_qp_user")
int destroy(struct pt_regs *ctx)
{
	struct queue *queue = queue_at(slot_named(0, PT_REGS_PARM1(ctx)));

	call_forget();
	if (queue)
		qp_ending(ctx, PT_REGS_PARM1(ctx),
			  queue->sq.is_devx ? CALL_DEVX_DESTROY : CALL_DESTROY);
	return 0;
}

static __always_inline __u64 current_mm(void)
{
	return (__u64)BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
}

/* The driver's function, whose arguments are the CQ, the entries wanted and an ib_udata. */
SEC("kprobe")
int resize(struct pt_regs *ctx)
{
	__u64 cq = PT_REGS_PARM1(ctx);
	struct call call = { .object = has_btf ? cq : handle_of(cq), .kind = CALL_RESIZE };
	__u64 command = word_at(PT_REGS_PARM3(ctx)), buffer = 0;
	__u32 entries = 1;

	/* One of the ib_cq's first words is its ib_uobject. */
	for (__u64 i = 1; i < UOBJECT_WORDS; i++)
		cq_give_up(current_mm(), word_at(cq + i * sizeof(__u64)));
	read_user(&buffer, FIELD_AT(command, mlx5_ib_resize_cq, buf_addr));
	for (int i = 0; i < CQ_SEARCH_STEPS && entries <= (__u32)PT_REGS_PARM2(ctx); i++)
		entries *= 2;
	cq_resizing((struct queue_name){ current_mm(), call.object }, buffer, entries);
	call_begin(ctx, &call);
	return 0;
}

/*
 * Runs on entry to ib_umem_release(), which the driver calls when the NIC has finished with a queue
 * and its pages are about to be unpinned. A reset releases no pages, and a DCT has none, so this
 * also runs as the functions that modify and destroy a QP return. With `defers_resets`, it runs on
 * entry to rdma_lookup_put_uobject() and ib_rdmacg_uncharge() too, which follow those at once.
 */
SEC("kprobe")
int finish(struct pt_regs *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	__u64 thread = bpf_get_current_pid_tgid();
	struct call *found = bpf_map_lookup_elem(&calls, &thread), call;
	bool returning, keeps_pages;

	if (!found)
		return 0;
	call = *found;
	returning = PT_REGS_SP(ctx) == call.stack;
	keeps_pages = call.kind == CALL_RESET || call.kind == CALL_DEVX_DESTROY;
	if (defers_resets && keeps_pages && returning && !(int)PT_REGS_RC(ctx)) {
		*found = (struct call){ 0, call.object, call.time_ns, CALL_RESET_DONE };
		return 0;
	}
	bpf_map_delete_elem(&calls, &thread);
	if (call.kind == CALL_RESIZE)
		cq_resized((struct queue_name){ current_mm(), call.object });
	else if (returning && (int)PT_REGS_RC(ctx))
		qp_set_ending(call.object, 0);
	else if (returning || call.kind != CALL_RESET)
		/* A thread that was killed may have been in the middle of a WQE. */
		qp_ended(call.object, call.time_ns, keeps_pages || !returning,
			 !(BPF_CORE_READ(task, flags) & PF_EXITING));
	return 0;
}

SEC("raw_tracepoint")
int command(struct bpf_raw_tracepoint_args *ctx)
{
	run_command(ctx->args[0]);
	return 0;
}

/* It is loaded only with `wants_samples`. */
SEC("raw_tracepoint")
int sample(struct bpf_raw_tracepoint_args *ctx)
{
	samples_take(ctx->args[0]);
	return 0;
}
