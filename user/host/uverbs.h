/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Read-only commands on another process's uverbs file of an mlx5 device, which nothing else can
 * give about DEVX objects. Each borrows the descriptor for one command, on a worker, since a copy
 * would keep the process's objects alive. Each fails with -EAGAIN if it is blocked.
 */
#ifndef HOST_UVERBS_H
#define HOST_UVERBS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "abi/call.h"
#include "abi/devx_command.h"

struct uverbs_file {
	pid_t pid;
	int fd;		  /* the process's descriptor, when last seen; negative if it never was */
	uint64_t address; /* of the kernel's ib_uverbs_file */
	int program;	  /* `borrow`, of bpf/mlx5/devx_borrow.h */
	dev_t node;	  /* if there is no address, any open file of this device will do */
};

/* For jobs. Returns a copy of the descriptor, which is to be closed after one command. */
int uverbs_borrow(struct uverbs_file *file);
/* For jobs. Calls a method, and leaves in `attributes` what the kernel wrote there. */
int uverbs_call(int fd, const struct call_name *name, struct ib_uverbs_attr *attributes,
		size_t count);

struct uverbs_handles {
	uint32_t *items; /* newest first; the caller's to free */
	size_t count;
};

/* Lists the objects of one type, such as UVERBS_OBJECT_CQ. -ESRCH if the file has been closed. */
int uverbs_list(struct uverbs_file *file, uint16_t type, struct uverbs_handles *handles);
/*
 * Asks the firmware for the context of a DEVX QP, DCT or CQ. The caller has taken the cost. -ENOENT
 * if the object has gone, and -EBUSY if its owner is changing it.
 */
int uverbs_query(struct uverbs_file *file, const struct devx_object *object,
		 struct devx_context *context);

#endif
