/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The fields that lead from a descriptor to the mmap_lock of each process that maps its file. */
#ifndef VMLINUX_MAPPERS_H
#define VMLINUX_MAPPERS_H

#include <linux/types.h>

#define OVERLAYFS_SUPER_MAGIC 0x794c7630
/* The count of an rw_semaphore that is free, under PREEMPT_RT. */
#define READER_BIAS (1U << 31)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rb_node {
	struct rb_node *rb_right;
	struct rb_node *rb_left;
};

struct rb_root {
	struct rb_node *rb_node;
};

struct rb_root_cached {
	struct rb_root rb_root;
};

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	__s64 counter;
} atomic_long_t;

struct rwbase_rt {
	atomic_t readers;
};

/* It has one or the other. */
struct rw_semaphore {
	atomic_long_t count;
	struct rwbase_rt rwbase;
};

struct mm_struct {
	struct rw_semaphore mmap_lock;
};

struct vm_area_struct {
	struct mm_struct *vm_mm;
	struct {
		struct rb_node rb;
	} shared;
};

struct super_block {
	unsigned long s_magic;
};

struct inode {
	struct super_block *i_sb;
};

struct address_space {
	struct inode *host;
	struct rb_root_cached i_mmap;
};

struct file {
	struct inode *f_inode;
	struct address_space *f_mapping;
	void *private_data;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct task_struct {
	struct files_struct *files;
};

#pragma clang attribute pop

#endif
