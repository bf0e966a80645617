/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The one place that chooses how a kernel function is hooked, and helpers for attaching hooks. */
#ifndef COLLECT_REGISTRY_HOOKING_H
#define COLLECT_REGISTRY_HOOKING_H

#include "host/bpf/object.h"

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

/*
 * Advances `*method`, which starts as HOOK_NONE, to the next one to try. Returns false if none is
 * left. `discovery` is the method that discovery's programs run by, if they are running.
 */
bool hook_next_method(enum hook_use use, enum hook_method discovery, enum hook_method *method);

/* Attaches a kprobe to the first of the functions that exists, unless the program is not loaded. */
int hook_kprobe(const struct bpf_program *program, struct bpf_link **link, bool on_return,
		const char *const *functions);

/* Both take the name of a program in the skeleton `object`. */
#define ATTACH(name) object_attach(object->progs.name, &object->links.name)
#define KPROBE(name, on_return, ...)                                    \
	hook_kprobe(object->progs.name, &object->links.name, on_return, \
		    (const char *[]){ __VA_ARGS__, NULL })

#endif
