/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What the current process has mapped at an address. A process often unmaps the memory or exits as
 * soon as it has failed to register it, before /proc can be read. No lock is taken.
 */
#ifndef BPF_EVENTS_MAPPING_H
#define BPF_EVENTS_MAPPING_H

#include "abi/call.h"
#include "lib/compat.h"
#include "vma.h"

/* Enough for millions of mappings. */
#define MAX_MAPLE_DEPTH 10
#define MAX_RB_DEPTH 48
/* The walk met a change, or did not end. */
#define MAPPING_UNKNOWN 1

/* Returns the node's child or entry that covers the address. */
__verified_alone __u64 maple_step(__u64 pointer, __u64 address)
{
	__u64 pivots =
		MAPLE_TYPE(pointer) == MAPLE_ARANGE_64 ? MAPLE_ARANGE_PIVOTS : MAPLE_RANGE_PIVOTS;
	const __u64 *words = (const __u64 *)(pointer & ~MAPLE_NODE_MASK) + 1;
	__u64 slot, pivot, child;

	for (slot = 0; slot < pivots; slot++)
		if (bpf_probe_read_kernel(&pivot, sizeof(pivot), words + slot) || !pivot ||
		    address <= pivot)
			break;
	return bpf_probe_read_kernel(&child, sizeof(child), words + pivots + slot) ?
		       MAPPING_UNKNOWN :
		       child;
}

static __always_inline __u64 find_in_maple_tree(struct mm_struct___mapping *mm, __u64 address)
{
	__u64 pointer = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);

	for (int depth = 0; depth < MAX_MAPLE_DEPTH; depth++) {
		if (MAPLE_TYPE(pointer) == MAPLE_LEAF_64)
			return maple_step(pointer, address);
		pointer = maple_step(pointer, address);
	}
	return MAPPING_UNKNOWN;
}

/* Returns the node's mapping if that covers the address, with its lowest bit set; else a child. */
__verified_alone __u64 rb_step(__u64 pointer, __u64 address)
{
	struct rb_node___mapping *node = (void *)pointer;
	struct vm_area_struct *area = NULL;

	if (!bpf_core_field_exists(area->vm_rb))
		return 0;
	area = (void *)(pointer - bpf_core_field_offset(area->vm_rb));
	if (address < BPF_CORE_READ(area, vm_start))
		return (__u64)BPF_CORE_READ(node, rb_left);
	if (address >= BPF_CORE_READ(area, vm_end))
		return (__u64)BPF_CORE_READ(node, rb_right);
	return (__u64)area | 1;
}

static __always_inline __u64 find_in_rb_tree(struct mm_struct___mapping *mm, __u64 address)
{
	__u64 pointer = (__u64)BPF_CORE_READ(mm, mm_rb.rb_node);

	for (int depth = 0; depth < MAX_RB_DEPTH; depth++) {
		if (!pointer || pointer & 1)
			return pointer & ~1UL;
		pointer = rb_step(pointer, address);
	}
	return MAPPING_UNKNOWN;
}

/* Returns the vm_area_struct, zero if nothing is mapped there, or MAPPING_UNKNOWN. */
__verified_alone __u64 mapping_find(__u64 address)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct mm_struct___mapping *mm = (void *)BPF_CORE_READ(task, mm);
	struct vm_area_struct *area =
		(void *)(bpf_core_field_exists(mm->mm_rb) ? find_in_rb_tree(mm, address) :
							    find_in_maple_tree(mm, address));

	if (area &&
	    (BPF_CORE_READ(area, vm_mm) != (void *)mm || address < BPF_CORE_READ(area, vm_start) ||
	     address >= BPF_CORE_READ(area, vm_end)))
		return MAPPING_UNKNOWN;
	return (__u64)area;
}

static __always_inline void mapping_describe(struct call_mapping *mapping, __u64 address)
{
	struct vm_area_struct *area = (void *)mapping_find(address);
	struct inode *inode;
	struct file *file;

	if ((__u64)area == MAPPING_UNKNOWN)
		return;
	mapping->start = area ? BPF_CORE_READ(area, vm_start) : address;
	mapping->end = area ? BPF_CORE_READ(area, vm_end) : address;
	mapping->ends_at_hole = !mapping_find(mapping->end);
	if (!area)
		return;
	mapping->flags = BPF_CORE_READ(area, vm_flags);
	file = BPF_CORE_READ(area, vm_file);
	if (!file)
		return;
	inode = BPF_CORE_READ(file, f_inode);
	mapping->page_offset = BPF_CORE_READ(area, vm_pgoff);
	mapping->mode = BPF_CORE_READ(inode, i_mode);
	mapping->file_size = BPF_CORE_READ((struct inode___mapping *)inode, i_size);
	mapping->file_system = BPF_CORE_READ((struct inode___mapping *)inode, i_sb, s_magic);
	bpf_probe_read_kernel_str(mapping->name, sizeof(mapping->name),
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
}

#endif
