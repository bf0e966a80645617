/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The BPF code that decodes DEVX commands and probes for queues, built for the host. */
#ifndef READER_DEVX_H
#define READER_DEVX_H

#include <stddef.h>
#include <stdint.h>

#include "abi/devx_command.h"

void devx_clear(void);
/* Only these bytes are pinned. */
void devx_pin(const void *memory, size_t size);

/* These two do what the hook does as an object is committed. `object` has its file and number. */
void devx_register(uint64_t key, struct devx_object umem);
struct devx_object devx_create(uint64_t key, struct devx_object object,
			       const uint8_t command[DEVX_COMMAND_SIZE], struct mlx5_places *all);
void devx_destroy(uint64_t key);
/* The key of an object, or zero. */
uint64_t devx_named(struct devx_name name);
/* How many entries the maps of objects have. */
size_t devx_entries(void);

/* Answers a probe of the process's memory, which is ours. */
void devx_ask(void *unused, struct devx_probe *question);

#endif
