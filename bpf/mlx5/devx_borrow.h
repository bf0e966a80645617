/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Keeps our queries of a DEVX object apart from its owner's changes to it. The kernel holds the
 * object while it submits a query, and would refuse to destroy it meanwhile, or on older kernels to
 * modify it. So no query starts just after such a command has, and a command that meets a
 * submission waits the few microseconds until that is over. Each side writes its own time first,
 * and then reads the other's.
 */
#ifndef BPF_MLX5_DEVX_BORROW_H
#define BPF_MLX5_DEVX_BORROW_H

#include <asm-generic/errno.h>

#include "abi/devx.h"
#include "lib/repeat.h"

/* Objects share these by a hash, so that one can only delay the query of another. */
#define BORROW_SLOTS 512
/* A command has taken its object within this long of entering the kernel. */
#define CHANGE_NS 50000000ULL
/* A submission is over sooner than this, unless a hypervisor has taken its CPU away. */
#define SUBMISSION_NS 250000000ULL

static __u64 changed_ns[BORROW_SLOTS];

/* User space submits one query at a time. */
static volatile struct {
	__u64 file;
	__u64 handle;
	__u64 cpu;
	__u64 began_ns; /* zero: none is being submitted */
} submission;

static __u64 fence;

static __always_inline void full_barrier(void)
{
	__sync_fetch_and_add(&fence, 1);
#ifdef __TARGET_ARCH_arm64
	/* An atomic add orders nothing there, but the lock of a hash map's bucket does. */
	bpf_map_delete_elem(&devx_calls, &(__u64){ 0 });
#endif
}

static __always_inline volatile __u64 *changed_ns_of(__u64 file, __u32 handle)
{
	return &changed_ns[((file >> 9) * 131 + handle) % BORROW_SLOTS];
}

__verified_alone int submission_is_over(__u64 began_ns, __u64 unused)
{
	barrier_var(unused);
	return submission.began_ns != began_ns || bpf_ktime_get_ns() - began_ns > SUBMISSION_NS;
}
REPEAT(submission_await, submission_is_over, 32)
REPEAT(submission_await_on, submission_await, 32)
REPEAT(submission_await_long, submission_await_on, 32)
REPEAT(submission_await_all, submission_await_long, 32)

/* The current thread is about to modify or destroy this object. */
__verified_alone int borrow_give_way(__u64 file, __u32 handle)
{
	__u64 began_ns;

	*changed_ns_of(file, handle) = bpf_ktime_get_ns();
	full_barrier();
	began_ns = submission.began_ns;
	/* A submission that this thread has preempted cannot go on while it waits. */
	if (began_ns && submission.file == file && submission.handle == handle &&
	    submission.cpu != bpf_get_smp_processor_id())
		submission_await_all(began_ns, 0);
	return 0;
}

static __always_inline __u64 file_of_descriptor(__u64 fd)
{
	struct fdtable *table =
		BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), files, fdt);
	struct file *file = (void *)word_at((__u64)(BPF_CORE_READ(table, fd) + fd));

	return (__u64)BPF_CORE_READ(file, private_data);
}

/* The arguments are a struct devx_borrowing. Returns zero, or a positive errno. */
SEC("raw_tracepoint")
int borrow(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 step = ctx->args[0], file = ctx->args[2], handle = ctx->args[3];
	__u64 now_ns = bpf_ktime_get_ns();

	if (step == BORROW_CHECK)
		return file_of_descriptor(ctx->args[1]) == file ? 0 : EBADF;
	if (step == BORROW_UNLOCK) {
		submission.began_ns = 0;
		return 0;
	}
	if (submission.began_ns && now_ns - submission.began_ns < SUBMISSION_NS)
		return EBUSY;
	submission.file = file;
	submission.handle = handle;
	submission.cpu = bpf_get_smp_processor_id();
	submission.began_ns = now_ns;
	full_barrier();
	if ((__s64)(now_ns - *changed_ns_of(file, handle)) > (__s64)CHANGE_NS)
		return 0;
	submission.began_ns = 0;
	return EBUSY;
}

#endif
