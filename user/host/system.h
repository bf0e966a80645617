/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What this host and its kernel allow. */
#ifndef HOST_SYSTEM_H
#define HOST_SYSTEM_H

#include <stdbool.h>
#include <sys/types.h>

/* In a container that has the host's files at `host_root`, the name is taken from those. */
void system_host_name(char *name, size_t size, const char *host_root);
bool system_is_privileged(void);
bool system_sees_all_processes(void);
/* In a container, has this thread see cgroups' whole paths, as init does, if it may. */
void system_see_all_cgroups(void);
bool system_has_kernel_btf(void);
bool system_has_module(const char *name);
/* False for one that is built in, whose types are the kernel's. */
bool system_module_lacks_btf(const char *name);
/* Whether a uretprobe is known not to kill this process, now or after it confines itself. */
bool system_return_probes_are_safe(pid_t thread);

#endif
