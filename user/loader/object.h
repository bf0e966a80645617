/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What loading has in common for every BPF object. */
#ifndef LOADER_OBJECT_H
#define LOADER_OBJECT_H

#include <bpf/libbpf.h>

#include "loader/maps.h"

/* Sends libbpf's messages to -v. Call it before anything else of libbpf's. */
void object_setup(void);

/* Loads an opened skeleton, with the shared maps in place of its own. */
int object_load(struct bpf_object_skeleton *skeleton, const struct maps *maps);
/* The same, and attaches whatever names its own hook. */
int object_start(struct bpf_object_skeleton *skeleton, const struct maps *maps);

/* How often the kernel skipped one of the object's programs because it was running already. */
uint64_t object_misses(const struct bpf_object *object);

#endif
