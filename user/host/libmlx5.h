/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finds the queues of a process's verbs objects in libmlx5's private structures, whatever its
 * release. What it finds is the process's word, to be checked by the caller.
 */
#ifndef HOST_LIBMLX5_H
#define HOST_LIBMLX5_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "abi/libmlx5.h"

/* A copy of a process's memory, from one of its ibv_qp or ibv_cq on. */
struct libmlx5_object {
	uint64_t address;
	size_t size;
	uint64_t words[160];
};

/*
 * Fills in `address`, `dbrec`, `entries` and `entry_size`. Returns -EAGAIN if the process is
 * stalled or is resizing the CQ, and -ENOENT if no mlx5_cq is recognised there.
 */
int libmlx5_read_cq(pid_t thread, uint64_t ibv_cq, struct cq_place *place, uint32_t *cqn);

/* Its two steps. The second does no I/O. */
int libmlx5_copy(pid_t thread, uint64_t address, struct libmlx5_object *object);
int libmlx5_find_cq(const struct libmlx5_object *cq, struct cq_place *place, uint32_t *cqn);

/* Returns -ENOENT if it recognises none, as in a QP that has no queue of its own at all. */
int libmlx5_find_sq(const struct libmlx5_object *qp, struct libmlx5_sq *sq);

#endif
