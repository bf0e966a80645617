/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Loads and attaches BPF objects, and counts the runs of their programs that the kernel skips. */
#ifndef HOST_BPF_OBJECT_H
#define HOST_BPF_OBJECT_H

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "host/bpf/maps.h"

/* Sends libbpf's messages to -v. Call it before anything else of libbpf's. */
void object_setup(void);
/* What to do if the limit on locked memory explains a failure to load, else NULL. */
const char *object_memlock_fix(int err);

/*
 * A kernel that preempts skips an fentry program while another run of it waits for the same CPU.
 * A kprobe cannot be preempted, and from Linux 6.7 the few that are skipped are counted too.
 */
bool object_prefers_kprobes(void);
/* Before loading: the hooks of bpf/hook.h that are to be loaded become kprobes. */
void object_use_kprobes(struct bpf_object *object);
/* Loads an opened skeleton, with the shared maps in place of its own. */
int object_load(struct bpf_object_skeleton *skeleton, const struct maps *maps);
/* The same, and attaches whatever names its own hook. */
int object_start(struct bpf_object_skeleton *skeleton, const struct maps *maps);

/* Attaches a program that names its own hook, unless it has a link already or was not loaded. */
int object_attach(const struct bpf_program *program, struct bpf_link **link);

/*
 * How often the kernel skipped the object's programs because another hook was running.
 * `counts` chooses among them by name, unless it is NULL.
 */
uint64_t object_misses(const struct bpf_object_skeleton *skeleton,
		       bool (*counts)(const char *program));

/*
 * libbpf prefers the kernel's own BTF to any module's. A vendor's module can have another layout
 * for a structure that the kernel was built with too. Returns the name of the first in `wanted`,
 * or NULL. `module` is split from `kernel`.
 */
const char *btf_find_clash(const struct btf *wanted, const struct btf *kernel,
			   const struct btf *module);
/* The same for a loaded module. An in-tree module never clashes. */
const char *btf_find_module_clash(const struct btf *wanted, const char *module);

#endif
