// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reports the processes that start to use UCX, by mapping its library or by being forked from a
 * process that has. It cannot see a UCX that is linked statically.
 */
#include "lib/update.h"
#include "abi/ucx.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

#define PROT_EXEC 0x4

/* The pids that have UCX, in rdmasnoop's namespace. User space maintains the map. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, __u32);
	__type(value, __u32);
} users SEC(".maps");

static void report(enum update_kind kind, struct task_struct *task)
{
	struct kernel_update *update = update_start(kind);

	if (update) {
		process_describe(&update->owner, task);
		update_send(update);
	}
}

/* This runs before the mapping is made, which may still fail. */
SEC("kprobe/security_mmap_file")
int mapping(struct pt_regs *ctx)
{
	struct file *file = (void *)PT_REGS_PARM1(ctx);
	char name[UCX_LIBRARY_LENGTH + 2] = {};

	if (!file || !(PT_REGS_PARM2(ctx) & PROT_EXEC))
		return 0;
	bpf_probe_read_kernel_str(name, sizeof(name),
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	if (ucx_is_library(name))
		report(UPDATE_UCX_LOADED, (void *)bpf_get_current_task());
	return 0;
}

SEC("raw_tracepoint/sched_process_fork")
int forked(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 parent = process_pid(ctx->args[0]);

	if (bpf_map_lookup_elem(&users, &parent) && process_pid(ctx->args[1]) != parent)
		report(UPDATE_UCX_INHERITED, (void *)ctx->args[1]);
	return 0;
}
