/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reports a process's cgroups when it creates a QP. A short-lived container and its cgroups can be
 * gone before user space has read /proc.
 */
#ifndef BPF_LIB_CGROUP_H
#define BPF_LIB_CGROUP_H

#include "lib/update.h"

#define MAX_CGROUP_DEPTH 32
#define REPORTED_SLOTS 256

/* Recent reports, so that a process sends one and not one per QP. A collision costs a repeat. */
static struct {
	__u64 start_ns;
	__u64 cgroups;
} reported[REPORTED_SLOTS];

/* The root has no name, and no parent. */
static __always_inline void path_describe(struct cgroup_path *path, struct kernfs_node *node)
{
	__u64 size = 0;

	for (int i = 0; i < MAX_CGROUP_DEPTH && size < CGROUP_PATH_SIZE; i++) {
		struct kernfs_node *parent = kernfs_parent(node);
		long length;

		if (!parent)
			break;
		length = bpf_probe_read_kernel_str(path->components + size, CGROUP_NAME_SIZE,
						   BPF_CORE_READ(node, name));
		if (length <= 0 || length > CGROUP_NAME_SIZE)
			break;
		size += length;
		node = parent;
	}
	path->size = size;
}

/* Returns whether it was sent. */
__verified_alone int report_cgroup(__u64 cgroup, int first)
{
	struct cgroup_update *update = bpf_ringbuf_reserve(&events, sizeof(*update), 0);

	if (!update)
		return false;
	update->kind = UPDATE_CGROUP;
	process_describe(&update->owner, (void *)bpf_get_current_task());
	update->path.first = first;
	path_describe(&update->path, BPF_CORE_READ((struct cgroup *)cgroup, kn));
	bpf_ringbuf_submit(update, 0);
	return true;
}

/* Only if that controller is in a hierarchy of its own, as with cgroup v1. */
static __always_inline void report_v1_cgroup(struct css_set *cgroups, __u64 controller)
{
	struct cgroup_subsys_state *subsystem = NULL;
	struct cgroup *cgroup;

	bpf_probe_read_kernel(&subsystem, sizeof(__u64),
			      (void *)cgroups->subsys + controller * sizeof(__u64));
	cgroup = BPF_CORE_READ(subsystem, cgroup);
	if (cgroup && BPF_CORE_READ(cgroup, root) != BPF_CORE_READ(cgroups, dfl_cgrp, root))
		report_cgroup((__u64)cgroup, false);
}

/* Every runtime uses the memory controller. Slurm may use only the freezer. */
__verified_alone int report_cgroups(void)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	__u32 slot = (bpf_get_current_pid_tgid() >> 32) & (REPORTED_SLOTS - 1);
	struct css_set *cgroups;
	__u64 start_ns;

	if (!bpf_core_field_exists(task->cgroups))
		return 0;
	cgroups = BPF_CORE_READ(task, cgroups);
	start_ns = BPF_CORE_READ(task, group_leader, start_boottime);
	if ((reported[slot].start_ns == start_ns && reported[slot].cgroups == (__u64)cgroups) ||
	    !report_cgroup((__u64)BPF_CORE_READ(cgroups, dfl_cgrp), true))
		return 0;
	reported[slot].start_ns = start_ns;
	reported[slot].cgroups = (__u64)cgroups;
	if (bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		report_v1_cgroup(cgroups,
				 bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));
	if (bpf_core_enum_value_exists(enum cgroup_subsys_id, freezer_cgrp_id))
		report_v1_cgroup(cgroups,
				 bpf_core_enum_value(enum cgroup_subsys_id, freezer_cgrp_id));
	return 0;
}

#endif
