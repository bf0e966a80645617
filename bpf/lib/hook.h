/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Hooks on kernel functions: by fentry and fexit, and by kprobes where those cannot attach, as on
 * older arm64 kernels. Each macro makes the programs for both. The handler gets the arguments
 * and the return value as traced_word() reads them. The kprobes' programs stay unloaded unless
 * object_use_kprobes() picks them, by their names.
 */
#ifndef BPF_LIB_HOOK_H
#define BPF_LIB_HOOK_H

#include "lib/compat.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

/* Five arguments that are kept, one that is not, and the return value. */
#define HOOK_WORDS 7

/* Calls can nest and interrupt one another, so the stack pointer identifies each. */
struct hook_key {
	__u64 stack;
	__u64 hook;
};

/* On x86 the return address is on the stack at entry, and has been popped at the return. */
#ifdef __TARGET_ARCH_x86
#define RETURN_ADDRESS_SIZE sizeof(__u64)
#else
#define RETURN_ADDRESS_SIZE 0
#endif

struct hook_words {
	__u64 of[HOOK_WORDS];
};

/* A kretprobe cannot see the arguments, so those of calls in progress are kept here. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct hook_key);
	__type(value, struct hook_words);
} hook_calls SEC(".maps");

static __always_inline struct hook_words hook_arguments(struct pt_regs *ctx)
{
	return (struct hook_words){ { PT_REGS_PARM1(ctx), PT_REGS_PARM2(ctx), PT_REGS_PARM3(ctx),
				      PT_REGS_PARM4(ctx), PT_REGS_PARM5(ctx) } };
}

static __always_inline int hook_keep(struct pt_regs *ctx, __u64 hook)
{
	struct hook_key key = { PT_REGS_SP(ctx) + RETURN_ADDRESS_SIZE, hook };
	struct hook_words words = hook_arguments(ctx);

	/* The kernel missed the return of the last call that was made from here. */
	if (bpf_map_update_elem(&hook_calls, &key, &words, BPF_NOEXIST)) {
		count_loss(LOSS_MISSED_RETURN);
		bpf_map_update_elem(&hook_calls, &key, &words, BPF_EXIST);
	}
	return 0;
}

static __always_inline int hook_resume(struct pt_regs *ctx, __u64 hook, __u32 arguments,
				       int (*handle)(const void *words))
{
	struct hook_key key = { PT_REGS_SP(ctx), hook };
	struct hook_words *words = bpf_map_lookup_elem(&hook_calls, &key);

	if (!words || arguments >= HOOK_WORDS)
		return 0;
	words->of[arguments] = PT_REGS_RC(ctx);
	handle(words);
	bpf_map_delete_elem(&hook_calls, &key);
	return 0;
}

/* These call on_NAME(). `function` is "" if user space names it. */
#define HOOK_ENTRY(name, function)                             \
	SEC("fentry/" function) int name(void *ctx)            \
	{                                                      \
		return on_##name(ctx);                         \
	}                                                      \
	SEC("?kprobe/" function) int name##_in(void *ctx)      \
	{                                                      \
		struct hook_words words = hook_arguments(ctx); \
                                                               \
		return on_##name(&words);                      \
	}

#define HOOK_RETURN(name, function, arguments)                           \
	SEC("fexit/" function) int name(void *ctx)                       \
	{                                                                \
		return on_##name(ctx);                                   \
	}                                                                \
	SEC("?kretprobe/" function) int name##_out(void *ctx)            \
	{                                                                \
		return hook_resume(ctx, __LINE__, arguments, on_##name); \
	}                                                                \
	SEC("?kprobe/" function) int name##_in(void *ctx)                \
	{                                                                \
		return hook_keep(ctx, __LINE__);                         \
	}

#endif
