/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Workarounds for the differences between kernels and between their verifiers. */
#ifndef BPF_LIB_COMPAT_H
#define BPF_LIB_COMPAT_H

#include "lib/maps.h"
#include "core.h"
#include <bpf/bpf_core_read.h>

/*
 * A global function is verified once, on its own, however often a loop calls it. Nesting such
 * loops gives long walks on kernels that lack bpf_loop(). Linux 5.10 passes it no pointer,
 * so in programs that run there it takes numbers, and finds what it works on in a map.
 */
#define __verified_alone __attribute__((noinline))

const volatile bool never;

/*
 * From Linux 6.13 a program's larger frames may be on a stack that each CPU has just one of. A
 * uprobe's program can be preempted by another run of itself, which then overwrites them, and
 * counts go wrong with no sign. The kernel does not do that to a program that has a tail call,
 * even one that the verifier then removes.
 */
static __always_inline void keep_own_stack(void *ctx)
{
	if (never)
		bpf_tail_call(ctx, 0, 0);
}

#define read_user(to, from) bpf_probe_read_user(to, sizeof(*(to)), (const void *)(from))
#define FIELD_AT(base, type, field) ((base) + __builtin_offsetof(struct type, field))

static __always_inline long copy_from_current(void *unused, void *to, __u32 size, __u64 from)
{
	return bpf_probe_read_user(to, size, (const void *)from);
}

#define MAX_ERRNO 4095

static inline bool is_error_pointer(__u64 pointer)
{
	return pointer >= (__u64)-MAX_ERRNO;
}

/*
 * Word `index` of an fentry or fexit context: the arguments, then the return value. Verifiers
 * refuse to load an argument that points to a pointer, so the context is read as plain memory.
 */
static inline __u64 traced_word(const void *ctx, __u32 index)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (const __u64 *)ctx + index);
	return word;
}

/* The same with no helper call, for hooks that run for each WR and have no such argument. */
#define loaded_word(ctx, index) (((const __u64 *)(ctx))[index])

static inline struct kernfs_node *kernfs_parent(struct kernfs_node *node)
{
	if (bpf_core_field_exists(node->parent))
		return BPF_CORE_READ(node, parent);
	return BPF_CORE_READ((struct kernfs_node___rcu *)node, __parent);
}

#endif
