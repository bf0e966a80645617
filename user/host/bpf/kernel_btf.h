/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The BTF of the running kernel and its RDMA modules, which is read once for many objects. */
#ifndef HOST_BPF_KERNEL_BTF_H
#define HOST_BPF_KERNEL_BTF_H

#include "host/bpf/raw_btf.h"

/* The kernel, the modules whose types and functions bpf/ names, and one driver. */
#define KERNEL_BTF_PARTS 8

/* Starts as zeros. */
struct kernel_btf {
	struct kernel_btf_part {
		struct raw_btf *btf; /* NULL if there is none */
		struct paged file;
		uint32_t id; /* the kernel's for a module's BTF, as is the descriptor */
		int fd;
	} parts[KERNEL_BTF_PARTS];
};

/* Reads what it does not have yet, or has only of an earlier load of a module. `driver` may be
 * NULL. */
int kernel_btf_refresh(struct kernel_btf *all, const char *driver);
void kernel_btf_clear(struct kernel_btf *all);

/* `*fd` is zero for a function of the kernel's own, as BPF_PROG_LOAD wants. */
int kernel_btf_find_function(const struct kernel_btf *all, const char *name, uint32_t *id,
			     uint32_t *fd);
/* Fills a file with the kernel's and the modules' versions of the types in `wanted`. */
int kernel_btf_write(const struct kernel_btf *all, const struct btf *wanted, int fd);

#endif
