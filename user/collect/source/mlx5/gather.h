/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Copies many pieces of one process's memory with few system calls. */
#ifndef COLLECT_SOURCE_MLX5_GATHER_H
#define COLLECT_SOURCE_MLX5_GATHER_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* Pages of the buffer that are never used take no memory. */
#define GATHER_BYTES ((4U << 20) + 4096)

/* Starts as zeros. Pieces are copied end to end, in the order in which they were added. */
struct gather {
	size_t used;
	struct iovec pieces[IOV_MAX];
	int errors[IOV_MAX];
	size_t count;
	uint8_t memory[GATHER_BYTES];
};

bool gather_has_room(const struct gather *gather, size_t pieces, size_t bytes);
/* Returns where the piece will be. */
const uint8_t *gather_add(struct gather *gather, uint64_t address, size_t size);
/* A piece that cannot be read does not stop the others. Never stops or changes the process. */
void gather_run(struct gather *gather, pid_t thread);
/* The first failure among the pieces from `first` up to `end`, or zero. */
int gather_error(const struct gather *gather, size_t first, size_t end);
/* Wipes the copies, since queues hold the payload of small messages. */
void gather_reset(struct gather *gather);

#endif
