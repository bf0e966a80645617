/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a process has mapped, and how much of it may be pinned. */
#ifndef HOST_MEMORY_H
#define HOST_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#include "abi/call.h"

#define MEMORY_RAISE_LIMIT \
	"raise it with `ulimit -l`, LimitMEMLOCK= or --ulimit memlock=-1, or grant CAP_IPC_LOCK"

/* The file that the start of a range is mapped from. */
struct mapped_file {
	char path[160];	      /* or only its name, if the mapping has gone */
	bool is_device;	      /* its memory has no pages that can be pinned */
	bool is_written_back; /* it is shared, and not in a file system that is only memory */
	bool is_too_short;
};

/* What is true of some part of a range of addresses. */
struct memory_range {
	bool known;
	bool hole;
	uint64_t hole_address;
	bool no_access;
	bool read_only;
	bool gpu;
	bool uses_gpu; /* the process may have some GPU's memory mapped, there or elsewhere */
	struct mapped_file file;
};

struct memory_range memory_look_up(pid_t thread, uint64_t address, uint64_t length);
/* The same, from an open maps file, which it closes. That may be NULL. */
struct memory_range memory_parse_range(FILE *maps, uint64_t address, uint64_t length);
/* Adds what was mapped at the time of a failure, which overrides what was found afterwards. */
void memory_correct_range(struct memory_range *range, const struct call_mapping *mapping,
			  uint64_t address, uint64_t length);
/* Copies the path of a mapped file whose name starts with `name`; else -ENOENT, or -EAGAIN. */
int memory_find_file(pid_t thread, const char *name, char *path, size_t size);

/* The module that lets a card pin a GPU's memory by its address, or NULL. */
const char *memory_peer_module(void);

#endif
