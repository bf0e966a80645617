// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds which of the processes that map a file hold their mmap_lock. It walks the tree that the
 * kernel walks to attach or detach a uprobe, but takes no lock, so it may miss a mapping that is
 * being moved in the tree. The programs hook nothing: user space runs them, one at a time.
 */
#include <stdbool.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

#include "mappers.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* A red-black tree is no deeper, and the kernel stacks no more file systems. */
#define MAX_DEPTH 64
#define MAX_OVERLAYS 2
#define NODES_PER_RUN 64
#define MAX_HELD 512

/* The caller's descriptor, and the address_space of the file that really gets mapped for it. */
int descriptor;
__u64 mapping;

/* The nodes that the walk has yet to visit. It is over when there are none. */
__u64 pending[MAX_DEPTH];
__u64 pending_count;

/* The mm_struct of each mapping whose lock was held. A count past the end has wrapped around. */
__u64 held[MAX_HELD];
__u64 held_count;

static bool is_file(const struct file *file)
{
	const struct inode *inode = BPF_CORE_READ(file, f_inode);

	return inode && inode == BPF_CORE_READ(file, f_mapping, host);
}

/* Overlayfs keeps the real file as its private data; from Linux 6.13, as the first word of that. */
static const struct file *file_below(const struct file *file)
{
	const struct file *real = BPF_CORE_READ(file, private_data);

	if (!is_file(real))
		bpf_probe_read_kernel(&real, sizeof(void *), real);
	return real;
}

SEC("raw_tracepoint")
int find_mapping(void *ctx)
{
	const struct task_struct *task = (void *)bpf_get_current_task();
	const struct file *file = NULL;

	bpf_probe_read_kernel(&file, sizeof(void *),
			      BPF_CORE_READ(task, files, fdt, fd) + descriptor);
	for (int i = 0; i < MAX_OVERLAYS; i++)
		if (BPF_CORE_READ(file, f_inode, i_sb, s_magic) == OVERLAYFS_SUPER_MAGIC)
			file = file_below(file);
	mapping = (__u64)BPF_CORE_READ(file, f_mapping);
	return 0;
}

static __always_inline void push(const struct rb_node *node)
{
	pending[pending_count % MAX_DEPTH] = (__u64)node;
	pending_count += node != NULL;
}

/* Readers, a writer and waiters all show in the count. */
static __always_inline bool is_held(const struct mm_struct *mm)
{
	if (bpf_core_field_exists(mm->mmap_lock.count))
		return BPF_CORE_READ(mm, mmap_lock.count.counter);
	return (__u32)BPF_CORE_READ(mm, mmap_lock.rwbase.readers.counter) != READER_BIAS;
}

SEC("raw_tracepoint")
int begin_walk(void *ctx)
{
	pending_count = held_count = 0;
	push(BPF_CORE_READ((struct address_space *)mapping, i_mmap.rb_root.rb_node));
	return 0;
}

/* Global, so that it is verified once. */
__attribute__((noinline)) int visit_node(void)
{
	const struct rb_node *node = (void *)pending[--pending_count % MAX_DEPTH];
	const struct vm_area_struct *vma =
		(void *)node - bpf_core_field_offset(struct vm_area_struct, shared.rb);
	const struct mm_struct *mm = BPF_CORE_READ(vma, vm_mm);

	push(BPF_CORE_READ(node, rb_right));
	push(BPF_CORE_READ(node, rb_left));
	if (is_held(mm))
		held[held_count++ % MAX_HELD] = (__u64)mm;
	return 0;
}

SEC("raw_tracepoint")
int continue_walk(void *ctx)
{
	for (int i = 0; i < NODES_PER_RUN && pending_count; i++)
		visit_node();
	return 0;
}
