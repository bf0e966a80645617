/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The types and fields that only events/async.bpf.c reads. No structure may be empty, since newer
 * versions of clang crash on a relocation of such a member.
 */
#ifndef VMLINUX_EVENTS_H
#define VMLINUX_EVENTS_H

#include "rdma.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct net {
	struct ns_common ns;
};

struct nsproxy {
	struct net *net_ns;
};

struct task_struct___events {
	struct nsproxy *nsproxy;
	const struct cred *cred;
};

struct file___events {
	const struct cred *f_cred;
};

/* Only the sizes of these three are used. */
struct mutex {
	atomic64_t owner;
};

struct work_struct {
	struct list_head entry;
};

typedef struct {
	char unused;
} rwlock_t;

/* The rest needs the modules' BTF. */
struct rdma_dev_addr {
	struct net *net;
};

struct rdma_addr___events {
	struct rdma_dev_addr dev_addr;
};

struct mlx5_devx_event_table {
	char unused;
};

struct mlx5_ib_dev___events {
	struct mlx5_devx_event_table devx_event_table;
};

#pragma clang attribute pop

#endif
