/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What this host and its kernel allow. */
#ifndef HOST_SYSTEM_H
#define HOST_SYSTEM_H

#include <stdbool.h>
#include <sys/types.h>

#define SYSTEM_TURN_FTRACE_ON "run `sysctl kernel.ftrace_enabled=1`"

enum lockdown {
	LOCKDOWN_UNKNOWN,
	LOCKDOWN_NONE,
	LOCKDOWN_INTEGRITY,
	LOCKDOWN_CONFIDENTIALITY,
};

/* In a container that has the host's files at `host_root`, the name is taken from those. */
void system_host_name(char *name, size_t size, const char *host_root);
/* The first line of the file at a formatted path, without its newline. Empty if there is none. */
bool system_read_line(char *line, size_t size, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
bool system_kernel_is_before(long major, long minor);
enum lockdown system_lockdown(void);
/* Whether a task can be preempted inside the kernel. */
bool system_preempts(void);
/* With ftrace off, kprobes on function entries attach but never fire. */
bool system_has_ftrace_off(void);
bool system_has_capability(int capability);
bool system_is_privileged(void);
bool system_sees_all_processes(void);
/* Joins init's cgroup namespace if it may, so that a container sees whole cgroup paths. */
void system_see_all_cgroups(void);
/* Raises our limit on open files as far as it goes. */
void system_allow_all_files(void);
bool system_has_kernel_btf(void);
bool system_has_module(const char *name);
/* False for a built-in module, which the kernel's own BTF describes. */
bool system_module_lacks_btf(const char *name);
/* Whether the module is present and has BTF. */
bool system_module_has_btf(const char *name);
/* Whether the module was built out of tree. */
bool system_module_is_foreign(const char *name);
/* Whether it has been loaded since the last call with this `known`, which starts as zero. */
bool system_module_is_new(const char *name, ino_t *known);
/* Whether a uretprobe is known not to kill this process, now or after it confines itself. */
bool system_return_probes_are_safe(pid_t thread);

/* Whether SIGINT or SIGTERM has come, and is being kept blocked. */
bool system_is_interrupted(void);

#endif
