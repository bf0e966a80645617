/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The fields that lead from an address to its mapping, and to the file that is mapped. */
#ifndef VMLINUX_VMA_H
#define VMLINUX_VMA_H

#include "core.h"

/* A pointer to a maple node has the node's type in these bits, and the node is aligned to them. */
#define MAPLE_NODE_MASK 255UL
#define MAPLE_TYPE(pointer) ((pointer) >> 3 & 15)
#define MAPLE_LEAF_64 1
#define MAPLE_ARANGE_64 3
/* A node has a parent, its pivots, and then one slot more than it has pivots. */
#define MAPLE_RANGE_PIVOTS 15
#define MAPLE_ARANGE_PIVOTS 9

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct maple_tree {
	void *ma_root;
};

struct rb_node___mapping {
	struct rb_node___mapping *rb_right;
	struct rb_node___mapping *rb_left;
};

struct rb_root___mapping {
	struct rb_node___mapping *rb_node;
};

struct mm_struct___mapping {
	struct maple_tree mm_mt;
	struct rb_root___mapping mm_rb; /* before Linux 6.1 */
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	unsigned long vm_flags;
	unsigned long vm_pgoff;
	struct mm_struct *vm_mm;
	struct file *vm_file;
	struct rb_node___mapping vm_rb; /* before Linux 6.1 */
};

struct super_block {
	unsigned long s_magic;
};

struct inode___mapping {
	struct super_block *i_sb;
	long long i_size;
};

#pragma clang attribute pop

#endif
