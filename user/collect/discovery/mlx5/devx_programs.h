/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The programs of bpf/discovery/devx.bpf.c and devx_probe.bpf.c, and their table of objects. */
#ifndef COLLECT_DISCOVERY_MLX5_DEVX_PROGRAMS_H
#define COLLECT_DISCOVERY_MLX5_DEVX_PROGRAMS_H

#include "collect/discovery/mlx5/devx_list.h"
#include "collect/registry/registry.h"

struct devx_programs;

int devx_programs_start(struct devx_programs **programs, const struct maps *maps, uint32_t max_qps);
/* These two take NULL. */
void devx_programs_stop(struct devx_programs *programs);
/* How often the kernel has skipped a hook. */
uint64_t devx_programs_skips(const struct devx_programs *programs);

/* Calls `take` for each descriptor that any process has of these devices, and perhaps of others. */
int devx_each_holder(const struct devx_programs *programs, const struct devices *devices,
		     void (*take)(void *context, const struct devx_holder *holder), void *context);
/* For a struct uverbs_file. */
int devx_borrow_program(const struct devx_programs *programs);
/* Loads the probe, if this is its first use. NULL if that fails. */
const struct devx_prober *devx_get_prober(struct devx_programs *programs);

/* The hooks remove an object when it is destroyed. */
int devx_object_find(const struct devx_programs *programs, uint64_t key,
		     struct devx_object *object);
int devx_object_add(const struct devx_programs *programs, uint64_t key,
		    const struct devx_object *object);
/* Fails unless it is there. */
int devx_object_replace(const struct devx_programs *programs, uint64_t key,
			const struct devx_object *object);
void devx_object_remove(const struct devx_programs *programs, uint64_t key);

#endif
