/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
#ifndef BPF_DISCOVERY_THREADS_H
#define BPF_DISCOVERY_THREADS_H

#include "lib/update.h"

/*
 * Uprobes are tied to one thread of their process, the main one while it lives, and stop when
 * that exits. Reports the few exits after which they may need another.
 */
SEC("raw_tracepoint/sched_process_exit")
int thread_exit(void *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct kernel_update *update;

	if (!(BPF_CORE_READ(task, group_leader, flags) & PF_EXITING) ||
	    BPF_CORE_READ(task, signal, flags) & SIGNAL_GROUP_EXIT ||
	    !BPF_CORE_READ(task, signal, live.counter))
		return 0;
	update = update_start(UPDATE_THREAD_EXIT);
	if (update) {
		process_describe(&update->owner, task);
		update->thread = thread_pid((__u64)task);
		update_send(update);
	}
	return 0;
}

#endif
