/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Copying many pieces of one process's memory with few system calls. */
#ifndef COLLECT_SOURCE_MLX5_GATHER_H
#define COLLECT_SOURCE_MLX5_GATHER_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

/* Pieces are copied in the order in which they were added, and end to end. */
struct gather {
	uint8_t *memory;
	size_t capacity;
	size_t used;
	struct iovec pieces[IOV_MAX];
	int errors[IOV_MAX];
	size_t count;
};

void gather_init(struct gather *gather, size_t capacity);
void gather_free(struct gather *gather);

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
