// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Counts the uverbs commands of processes, and reports them as events if asked. They all pass
 * through one of two functions, whose arguments need no module BTF. With BTF, it also counts what
 * ib_core's tracepoints show of kernel ULPs. It cannot see memory keys that are created through
 * DEVX.
 */
#include "events/expected.h"
#include "events/failure.h"
#include "lib/cgroup.h"
#include "lib/count.h"
#include "lib/raw_event.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

const volatile __u32 events_wanted = EVENTS_NONE;
__u64 lost_usage;
__u64 unhooked_commands;
__u64 pd_changed_ns; /* when an MR was last moved to another PD */

/* User space sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct usage_key);
	__type(value, struct usage_cell);
} usage SEC(".maps");

static const struct command new_command = { .facts = { .usage = USAGE_KINDS,
						       .handle = NO_HANDLE } };

static void lose_usage(void)
{
	__sync_fetch_and_add(&lost_usage, 1);
}

/* A cell with a pid is always created in the context of that process. */
static __noinline int usage_add(const struct usage_key *whose, __u32 kind, __u32 index, __u64 sum)
{
	struct usage_cell *cell, empty = {};
	struct usage_key key = *whose;

	key.kind = kind;
	key.index = index;
	cell = bpf_map_lookup_elem(&usage, &key);
	if (!cell) {
		if (key.pid)
			process_describe(&empty.owner, (void *)bpf_get_current_task());
		bpf_map_update_elem(&usage, &key, &empty, BPF_NOEXIST);
		cell = bpf_map_lookup_elem(&usage, &key);
	}
	if (!cell) {
		lose_usage();
		return 0;
	}
	__sync_fetch_and_add(&cell->sum, sum);
	__sync_fetch_and_add(&cell->count, 1);
	return 0;
}

/* All processes outside rdmasnoop's pid namespace share one key. */
static void key_add_current(struct usage_key *key)
{
	struct task_struct *task = (void *)bpf_get_current_task();

	key->pid = process_pid((__u64)task);
	if (key->pid)
		key->start_ns = BPF_CORE_READ(task, group_leader, start_boottime);
}

static int begin(struct file *file, __u64 header, bool by_ioctl)
{
	__u64 thread = bpf_get_current_pid_tgid();
	struct command *command;

	/* An entry that is left over means that the kernel missed the previous command's return. */
	if (bpf_map_update_elem(&commands, &thread, &new_command, BPF_NOEXIST)) {
		lose_usage();
		bpf_map_update_elem(&commands, &thread, &new_command, BPF_EXIST);
	}
	command = bpf_map_lookup_elem(&commands, &thread);
	if (!command)
		return 0;
	command->header = header;
	command->by_ioctl = by_ioctl;
	command->device = DEVICE_BY_NODE | BPF_CORE_READ(file, f_inode, i_rdev);
	command->facts.file = (__u64)BPF_CORE_READ(file, private_data);
	command->start_ns = bpf_ktime_get_ns();
	return 0;
}

static int begin_ioctl(__u64 file, __u32 request, __u64 header)
{
	return request == RDMA_VERBS_IOCTL ? begin((void *)file, header, true) : 0;
}

/* Software devices ring their doorbell with a write() on every post, so those are skipped. */
static int begin_write(__u64 file, __u64 header)
{
	__u32 number = 0;

	read_user(&number, header);
	return number == IB_USER_VERBS_CMD_POST_SEND ? 0 : begin((void *)file, header, false);
}

static __always_inline void describe_call(struct raw_event *raw, const struct command *command)
{
	/* The command's exact end, so that user space can tell which events fell within it. */
	raw->time_ns = command->start_ns + command->facts.duration_ns;
	raw->device = command->device;
	raw->thread = bpf_get_current_pid_tgid();
	process_describe(&raw->owner, (void *)bpf_get_current_task());
	raw->call = command->facts;
}

__verified_alone int report_call(int error)
{
	struct command *command = current_command();
	struct raw_event *raw;

	/* Before Linux 6.8 this function is verified even where nothing calls it. */
	if (!events_wanted || !command)
		return 0;
	command->facts.has_failure = error && !failure_is_in_flood(command, error);
	if (command->facts.has_failure) {
		raw = raw_event_start_longer(RAW_EVENT_CALL, true, sizeof(struct call_failure));
		if (!raw)
			return 0;
		failure_describe((struct call_failure *)(raw + 1), command, error);
	} else {
		raw = raw_event_start(RAW_EVENT_CALL, error);
		if (!raw)
			return 0;
	}
	raw->error = error;
	describe_call(raw, command);
	raw_event_send(raw);
	return 0;
}

__verified_alone int count_for_current(__u64 device, __u32 kind, __u64 amount)
{
	struct usage_key key = { .device = device };

	key_add_current(&key);
	return usage_add(&key, kind, size_bucket(amount), amount);
}

static __always_inline void count_call(const struct command *command, int error)
{
	const struct call_facts *facts = &command->facts;
	/* An implicit ODP MR has a length of all ones, which is not an amount of memory. */
	__u64 length = ~facts->mr.length ? facts->mr.length : 0;

	if (error) {
		count_for_current(command->device, USAGE_FAILED, 0);
	} else if (facts->usage == USAGE_REG_MR) {
		count_for_current(command->device, USAGE_REG_MR, length);
		count_for_current(command->device, USAGE_REG_TIME, facts->duration_ns);
	} else {
		count_for_current(command->device, facts->usage, 0);
	}
}

/* The command is read now, when the kernel has paged it in. */
__verified_alone int finish(long result)
{
	__u64 thread = bpf_get_current_pid_tgid();
	struct command *command = bpf_map_lookup_elem(&commands, &thread);
	int error = result < 0 ? (int)-result : 0;

	if (!command)
		return 0;
	command->facts.duration_ns = (bpf_ktime_get_ns() - command->start_ns) ?: 1;
	if (!command_decode()) {
		lose_usage();
	} else if (error ? !command_failure_is_expected(command, error) :
			   command->facts.usage != USAGE_KINDS) {
		report_cgroups();
		count_call(command, error);
		if (events_wanted >= (error ? EVENTS_FAILURES : EVENTS_ALL))
			report_call(error);
	}
	if (!error)
		expected_note_success(command);
	if (events_wanted && !error)
		limits_note(command);
	if (command->changes_pd)
		pd_changed_ns = bpf_ktime_get_ns();
	bpf_map_delete_elem(&commands, &thread);
	return 0;
}

/* Each return is hooked before its entry, so that every command that is seen to begin also ends. */
SEC("fexit/ib_uverbs_ioctl")
int ioctl_done(void *ctx)
{
	return finish((long)traced_word(ctx, 3));
}

SEC("fexit/ib_uverbs_write")
int write_done(void *ctx)
{
	return finish((long)loaded_word(ctx, 4));
}

SEC("fentry/ib_uverbs_ioctl")
int ioctl_begun(void *ctx)
{
	return begin_ioctl(traced_word(ctx, 0), traced_word(ctx, 1), traced_word(ctx, 2));
}

SEC("fentry/ib_uverbs_write")
int write_begun(void *ctx)
{
	return begin_write(loaded_word(ctx, 0), loaded_word(ctx, 1));
}

SEC("kretprobe/ib_uverbs_ioctl")
int nobtf_ioctl_done(struct pt_regs *ctx)
{
	return finish((long)PT_REGS_RC(ctx));
}

SEC("kretprobe/ib_uverbs_write")
int nobtf_write_done(struct pt_regs *ctx)
{
	return finish((long)PT_REGS_RC(ctx));
}

SEC("kprobe/ib_uverbs_ioctl")
int nobtf_ioctl_begun(struct pt_regs *ctx)
{
	return begin_ioctl(PT_REGS_PARM1(ctx), PT_REGS_PARM2(ctx), PT_REGS_PARM3(ctx));
}

SEC("kprobe/ib_uverbs_write")
int nobtf_write_begun(struct pt_regs *ctx)
{
	return begin_write(PT_REGS_PARM1(ctx), PT_REGS_PARM2(ctx));
}

/* Queues are pinned too, and only the driver knows how large they are. */
SEC("kprobe")
int pinning(struct pt_regs *ctx)
{
	struct command *command = current_command();

	if (command) {
		command->pin_address = PT_REGS_PARM2(ctx);
		command->pin_length = PT_REGS_PARM3(ctx);
	}
	return 0;
}

/* While write() is not hooked, this shows that a process gives its commands that way. */
SEC("kprobe")
int object_made(struct pt_regs *ctx)
{
	if (!current_command())
		__sync_fetch_and_add(&unhooked_commands, 1);
	return 0;
}

static void count_kernel(struct ib_device *device, struct rdma_restrack_entry *entry, __u32 kind,
			 __u64 sum)
{
	struct usage_key key = { .device = BPF_CORE_READ(device, index) };

	bpf_probe_read_kernel_str(key.kernel_name, sizeof(key.kernel_name),
				  BPF_CORE_READ(entry, kern_name));
	usage_add(&key, kind, 0, sum);
}

/* Reports an MR that was created or removed without a command. A kernel ULP's has no `length`. */
static __always_inline void report_mr(struct ib_pd *pd, __u32 kind, int error, __u64 length)
{
	struct raw_event *raw = events_wanted >= (error ? EVENTS_FAILURES : EVENTS_ALL) ?
					raw_event_start(RAW_EVENT_CALL, error) :
					NULL;

	if (!raw)
		return;
	raw_event_add_device(raw, BPF_CORE_READ(pd, device));
	raw_event_add_owner(raw, &pd->res);
	raw->error = error;
	raw->call.usage = kind;
	raw->call.name.command =
		kind == USAGE_REG_MR ? IB_USER_VERBS_CMD_REG_MR : IB_USER_VERBS_CMD_DEREG_MR;
	raw->call.mr.length = length;
	raw->call.mr.has_length = length != 0;
	raw_event_send(raw);
}

SEC("raw_tracepoint/mr_alloc")
int mr_allocated(struct bpf_raw_tracepoint_args *ctx)
{
	int error = is_error_pointer(ctx->args[3]) ? (int)-ctx->args[3] : 0;
	struct ib_pd *pd = (void *)ctx->args[0];

	count_kernel(BPF_CORE_READ(pd, device), &pd->res, error ? USAGE_FAILED : USAGE_REG_MR, 0);
	report_mr(pd, USAGE_REG_MR, error, 0);
	return 0;
}

static __always_inline int count_mr_removal(struct ib_mr *mr)
{
	struct ib_pd *pd = BPF_CORE_READ(mr, pd);
	struct command *command = current_command();
	__u64 length = BPF_CORE_READ(mr, length);
	struct usage_key key = { .device = BPF_CORE_READ(pd, device, index) };

	if (!BPF_CORE_READ(pd, res.task)) {
		count_kernel(BPF_CORE_READ(pd, device), &pd->res, USAGE_DEREG_MR, 0);
		report_mr(pd, USAGE_DEREG_MR, 0, 0);
	} else if (command) {
		command->facts.mr.length = length;
		command->facts.mr.has_length = true;
	} else {
		usage_add(&key, USAGE_MR_REMOVED, 0, 0);
		report_mr(pd, USAGE_DEREG_MR, 0, length);
	}
	return 0;
}

SEC("raw_tracepoint/mr_dereg")
int mr_removed(struct bpf_raw_tracepoint_args *ctx)
{
	return count_mr_removal((void *)ctx->args[0]);
}

/* The tracepoint is the first thing in this function. See object_prefers_kprobes(). */
SEC("kprobe/ib_dereg_mr_user")
int mr_removed_by_kprobe(struct pt_regs *ctx)
{
	return count_mr_removal((void *)PT_REGS_PARM1(ctx));
}

SEC("raw_tracepoint/cq_poll")
int cq_polled(struct bpf_raw_tracepoint_args *ctx)
{
	struct ib_cq *cq = (void *)ctx->args[0];
	int polled = (int)ctx->args[2];

	count_kernel(BPF_CORE_READ(cq, device), &cq->res, USAGE_CQ_POLL, polled > 0 ? polled : 0);
	return 0;
}
