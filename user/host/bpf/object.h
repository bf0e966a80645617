/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Loads BPF objects, chooses and attaches their hooks, and counts the runs that are skipped. */
#ifndef HOST_BPF_OBJECT_H
#define HOST_BPF_OBJECT_H

#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "host/bpf/maps.h"

enum hook_method {
	HOOK_NONE,
	/* Kprobes, but fexit for CQ polls, whose softirqs often interrupt a kprobe. */
	HOOK_MIXED,
	HOOK_FENTRY,
	HOOK_KPROBES,
	HOOK_NO_BTF, /* kprobes that use none of the modules' BTF */
};

enum hook_use {
	HOOK_FOR_DISCOVERY,
	HOOK_FOR_COMMANDS,
	HOOK_FOR_NIC_DATA_PATH,
	HOOK_FOR_SOFT_DATA_PATH,
};

/* Sends libbpf's messages to -v. Call it before anything else of libbpf's. */
void object_setup(void);
/* To open a skeleton with. Without them, libbpf reads and searches all the kernel's BTF again. */
const struct bpf_object_open_opts *object_options(void);
/* Frees the kernel's BTF, of several MB. The next load reads it again. */
void object_forget_btf(void);
/* The id of a function or type in the kernel's own BTF, or zero. `kind` is a BTF_KIND_*. */
uint32_t object_find_in_kernel(int kind, const char *name);
/* What to do if the limit on locked memory explains a failure to load, else NULL. */
const char *object_memlock_fix(int err);

/*
 * A kernel that preempts skips an fentry program while another run of it waits for the same CPU.
 * A kprobe cannot be preempted, and from Linux 6.7 the few that are skipped are counted too.
 */
bool object_prefers_kprobes(void);
/*
 * Advances `*method`, which starts as HOOK_NONE, to the next one to try. Returns false if none is
 * left. `discovery` is the method that discovery's programs run by, if they are running.
 */
bool hook_next_method(enum hook_use use, enum hook_method discovery, enum hook_method *method);

/* Before loading: the hooks of bpf/hook.h that are to be loaded become kprobes. */
void object_use_kprobes(struct bpf_object *object);

/* The functions of a driver's module that fentry and fexit programs hook, if they name none. */
struct hook_targets {
	const char *module;
	struct {
		const struct bpf_program *program;
		const char *function;
	} of[3];
};

/*
 * Loads an opened skeleton, with the shared maps in place of its own. Its other maps allocate on
 * demand, so a program must count a failure to add an entry as a loss. `maps` may be NULL for an
 * object that uses none of them.
 */
int object_load_for(struct bpf_object_skeleton *skeleton, const struct maps *maps,
		    const struct hook_targets *targets);
int object_load(struct bpf_object_skeleton *skeleton, const struct maps *maps);
/* Loads it, and attaches whatever names its own hook. */
int object_start(struct bpf_object_skeleton *skeleton, const struct maps *maps);

/*
 * Runs a raw tracepoint's program on some items, which are copied to its `variable` and back. Its
 * argument is their count.
 */
void object_run_on(const struct bpf_program *program, void *variable, void *items, size_t count,
		   size_t size);

/* Attaches a program that names its own hook, unless it has a link already or was not loaded. */
int object_attach(const struct bpf_program *program, struct bpf_link **link);
/* Attaches a kprobe to the first of the functions that exists, unless the program is not loaded. */
int hook_kprobe(const struct bpf_program *program, struct bpf_link **link, bool on_return,
		const char *const *functions);

/* Both take the name of a program in the skeleton `object`. */
#define ATTACH(name) object_attach(object->progs.name, &object->links.name)
#define KPROBE(name, on_return, ...)                                    \
	hook_kprobe(object->progs.name, &object->links.name, on_return, \
		    (const char *[]){ __VA_ARGS__, NULL })

/*
 * How often the kernel skipped the object's programs because another hook was running.
 * `counts` chooses among them by name, unless it is NULL.
 */
uint64_t object_misses(const struct bpf_object_skeleton *skeleton,
		       bool (*counts)(const char *program));
/* A kprobe's hits that never reached its program: within another, or with no room to await a
 * return. */
uint64_t object_link_misses(const struct bpf_link *link);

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
