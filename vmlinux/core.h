/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The fields of the core kernel's types that bpf/ reads. CO-RE finds where they really are. */
#ifndef VMLINUX_CORE_H
#define VMLINUX_CORE_H

#include <linux/types.h>

#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000
#define SIGNAL_GROUP_EXIT 0x4

enum cgroup_subsys_id {
	memory_cgrp_id,
	freezer_cgrp_id,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct list_head {
	struct list_head *next;
};

typedef struct {
	int counter;
} atomic_t;

typedef struct {
	__s64 counter;
} atomic64_t;

typedef struct {
	__u32 val;
} kuid_t;

/* An array before Linux 6.3. Either way, the first capabilities are in its first bytes. */
typedef struct {
	__u64 val;
} kernel_cap_t;

struct ns_common {
	unsigned int inum;
};

struct xarray {
	void *xa_head;
};

struct idr {
	struct xarray idr_rt;
};

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct pid_namespace {
	struct idr idr;
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct hlist_head tasks[1];
	struct upid numbers[1];
};

struct user_namespace {
	int level;
};

struct cred {
	kuid_t uid;
	kernel_cap_t cap_effective;
	struct user_namespace *user_ns;
};

struct rlimit {
	unsigned long rlim_cur;
};

struct page {
	atomic_t _refcount;
	atomic_t hpage_pinned_refcount; /* before Linux 5.18 */
	atomic_t compound_pincount;	/* before Linux 6.3 */
};

struct folio {
	atomic_t _pincount;
};

struct pipe_buffer {
	struct page *page;
};

struct pipe_inode_info {
	struct pipe_buffer *bufs;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

typedef struct {
	unsigned long pgd;
} pgd_t;

struct mm_struct {
	pgd_t *pgd;
	atomic64_t pinned_vm;
};

struct signal_struct {
	struct rlimit rlim[16];
	atomic_t live;
	unsigned int flags;
};

struct kernfs_node {
	struct kernfs_node *parent;
	const char *name;
};

/* From Linux 6.15. */
struct kernfs_node___rcu {
	struct kernfs_node *__parent;
};

struct cgroup {
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
};

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
};

struct task_struct {
	struct css_set *cgroups;
	struct mm_struct *mm;
	struct files_struct *files;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct hlist_node pid_links[1];
	struct signal_struct *signal;
	const struct cred *real_cred;
	unsigned int flags;
	__u64 start_boottime;
	char comm[16];
};

struct xa_node {
	unsigned char shift;
	struct xarray *array;
	void *slots[64];
};

struct cdev {
	unsigned int count;
};

struct inode {
	unsigned short i_mode;
	__u32 i_rdev;
	struct cdev *i_cdev;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct qstr d_name;
};

struct path {
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	void *private_data;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task_file {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
	__u32 fd;
	struct file *file;
};

#pragma clang attribute pop

#endif
