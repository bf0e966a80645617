// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Follows descendants for --children. Kept in the kernel because a parent that forks and exits
 * at once leaves no trace in /proc.
 */
#include "lib/update.h"

/* Pids in rdmasnoop's namespace. User space adds the first members and removes those that exit. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 32768);
	__type(key, __u32);
	__type(value, __u32);
} children SEC(".maps");

SEC("raw_tracepoint/sched_process_fork")
int forked(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 parent = process_pid(ctx->args[0]);
	__u32 child = process_pid(ctx->args[1]);
	struct kernel_update *update;

	/* A new thread. */
	if (child == parent)
		return 0;
	if (!bpf_map_lookup_elem(&children, &parent)) {
		/* An unrelated process may have been given the pid of a member that has exited. */
		bpf_map_delete_elem(&children, &child);
		return 0;
	}
	if (bpf_map_update_elem(&children, &child, &parent, BPF_ANY))
		count_loss(LOSS_DISCOVERY_MAP);
	update = update_start(UPDATE_FORK);
	if (update) {
		process_describe(&update->owner, (void *)ctx->args[1]);
		update_send(update);
	}
	return 0;
}
