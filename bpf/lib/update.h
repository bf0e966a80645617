/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sends updates to user space, and describes the processes in them. Needs no module BTF. */
#ifndef BPF_LIB_UPDATE_H
#define BPF_LIB_UPDATE_H

#include "lib/compat.h"

/* The kernel's own limit on nested pid namespaces. */
#define MAX_PID_NS_LEVEL 32

/* Zero unless that level is rdmasnoop's pid namespace. */
__verified_alone __u32 pid_at_level(__u64 address, __u64 level)
{
	struct pid *pid = (void *)address;
	struct upid *number = (void *)pid->numbers + level * bpf_core_type_size(struct upid);
	struct shared_state *shared = state_get();

	if (!shared || BPF_CORE_READ(number, ns, ns.inum) != shared->tracer_pidns)
		return 0;
	return BPF_CORE_READ(number, nr);
}

/* The task's id in rdmasnoop's pid namespace, or zero if it has none there. */
__verified_alone __u32 thread_pid(__u64 task)
{
	struct pid *pid = BPF_CORE_READ((struct task_struct *)task, thread_pid);
	unsigned int levels = BPF_CORE_READ(pid, level);

	for (__u64 i = 0; i <= MAX_PID_NS_LEVEL; i++) {
		__u32 number = pid_at_level((__u64)pid, i);

		if (number || i == levels)
			return number;
	}
	return 0;
}

static inline __u32 process_pid(__u64 task)
{
	return thread_pid((__u64)BPF_CORE_READ((struct task_struct *)task, group_leader));
}

static inline void process_describe(struct process_info *info, struct task_struct *task)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);

	info->pid = thread_pid((__u64)leader);
	info->start_ns = BPF_CORE_READ(leader, start_boottime);
	info->uid = BPF_CORE_READ(leader, real_cred, uid.val);
	BPF_CORE_READ_STR_INTO(&info->comm, leader, comm);
}

static inline bool current_is_tracer(void)
{
	struct shared_state *shared = state_get();

	return shared && process_pid(bpf_get_current_task()) == shared->tracer_pid;
}

static inline struct kernel_update *update_start(enum update_kind kind)
{
	struct kernel_update *update = bpf_ringbuf_reserve(&events, sizeof(*update), 0);

	if (!update) {
		count_loss(LOSS_RING_BUFFER);
		return NULL;
	}
	__builtin_memset(update, 0, sizeof(*update));
	update->kind = kind;
	update->time_ns = bpf_ktime_get_ns();
	update->thread = bpf_get_current_pid_tgid();
	return update;
}

static inline void update_send(struct kernel_update *update)
{
	bpf_ringbuf_submit(update, 0);
}

/* A walk pauses then, for user space to read what it has sent. */
static inline bool updates_are_piling_up(void)
{
	return bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) >
	       bpf_ringbuf_query(&events, BPF_RB_RING_SIZE) / 2;
}

/* `device` is the address of an ib_device, or zero for all. */
static inline void update_ask_rescan(__u64 device)
{
	struct kernel_update *update = update_start(UPDATE_RESCAN);

	if (update) {
		update->device_address = device;
		update_send(update);
	}
}

#endif
