// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Identity from a driver stack that has no BTF, whose structures may differ from any we know.
 * Uses arguments as opaque addresses, and one fact of layout: a uverbs object begins with the
 * address of the process's own object. Blind to peers' addresses; netlink supplies the rest.
 */
#include "lifecycle.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

/* The ibv_qp address of each thread that is creating a QP. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, __u64);
} creating SEC(".maps");

struct qp_peek peek;

static __u64 word_at(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

static void report_qp(enum event_kind kind, const struct qp_binding *binding)
{
	struct event *event = event_start(kind);

	if (!event)
		return;
	event->binding = *binding;
	process_describe(&event->owner, (void *)bpf_get_current_task());
	event_add_verbs(event);
	event_send(event);
}

SEC("kprobe/ib_create_qp_user")
int create_user(struct pt_regs *ctx)
{
	__u64 thread = bpf_get_current_pid_tgid();
	__u64 handle = word_at(PT_REGS_PARM5(ctx));

	bpf_map_update_elem(&creating, &thread, &handle, BPF_ANY);
	return 0;
}

SEC("kretprobe/ib_create_qp_user")
int create_user_done(struct pt_regs *ctx)
{
	struct qp_binding binding = { .id.address = PT_REGS_RC(ctx), .user = true };
	__u64 thread = bpf_get_current_pid_tgid();
	__u64 *handle = bpf_map_lookup_elem(&creating, &thread);

	if (!handle) {
		event_ask_rescan();
		return 0;
	}
	binding.by_handle.scope = process_pid(bpf_get_current_task());
	binding.by_handle.name = *handle;
	bpf_map_delete_elem(&creating, &thread);
	if (!is_error_pointer(binding.id.address)) {
		binding_add(&binding);
		report_qp(EVENT_CREATE, &binding);
	}
	return 0;
}

SEC("kretprobe/ib_create_qp_kernel")
int create_kernel_done(struct pt_regs *ctx)
{
	event_ask_rescan();
	return 0;
}

SEC("kprobe/ib_modify_qp_with_udata")
int modify_user(struct pt_regs *ctx)
{
	struct qp_binding binding = { .id.address = PT_REGS_PARM1(ctx), .user = true };

	binding_recall(&binding);
	report_qp(EVENT_MODIFY, &binding);
	return 0;
}

SEC("kprobe/ib_destroy_qp_user")
int destroy(struct pt_regs *ctx)
{
	lifecycle_destroy(PT_REGS_PARM1(ctx));
	return 0;
}

SEC("kretprobe/ib_destroy_qp_user")
int destroy_done(struct pt_regs *ctx)
{
	if ((int)PT_REGS_RC(ctx))
		event_ask_rescan();
	return 0;
}

/* One of the ib_qp's first words points to its uverbs object. User space works out which. */
SEC("kprobe/ib_query_qp")
int query(struct pt_regs *ctx)
{
	__u64 qp = PT_REGS_PARM1(ctx);

	if (!current_is_reader())
		return 0;
	peek.address = qp;
	for (int i = 0; i < PEEK_WORDS; i++)
		peek.targets[i] = word_at(word_at(qp + i * sizeof(__u64)));
	return 0;
}
