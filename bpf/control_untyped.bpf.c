// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Identity from a driver stack that has no BTF, whose structures may differ from any we know.
 * Uses arguments as opaque addresses, and three facts of layout that no kernel has changed: a
 * uverbs object begins with the address of the process's own object, an ib_udata with its two
 * buffers and their sizes, and an ib_qp_attr with the state. Blind to peers' addresses,
 * completion queues, and the send queues of older QPs; netlink supplies the rest.
 */
#include "cgroup.h"
#include "lifecycle.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

#define UDATA_INPUT_SIZE (2 * sizeof(__u64))

struct creation {
	__u64 handle;
	__u64 udata;
};

/* For each thread that is creating a QP. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4096);
	__type(key, __u64);
	__type(value, struct creation);
} creating SEC(".maps");

struct qp_peek peek;

static __u64 word_at(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

static void report_qp(enum event_kind kind, __u32 has, const struct qp_binding *binding,
		      const struct qp_rings *rings)
{
	struct event *event = event_start(kind);

	if (!event)
		return;
	event->has = has;
	event->binding = *binding;
	if (rings)
		event->rings = *rings;
	process_describe(&event->owner, (void *)bpf_get_current_task());
	event_add_verbs(event);
	event_send(event);
}

SEC("kprobe/ib_create_qp_user")
int create_user(struct pt_regs *ctx)
{
	struct creation creation = { word_at(PT_REGS_PARM5(ctx)), PT_REGS_PARM4(ctx) };
	__u64 thread = bpf_get_current_pid_tgid();

	bpf_map_update_elem(&creating, &thread, &creation, BPF_ANY);
	return 0;
}

SEC("kretprobe/ib_create_qp_user")
int create_user_done(struct pt_regs *ctx)
{
	struct qp_binding binding = { .id.address = PT_REGS_RC(ctx), .user = true };
	__u64 thread = bpf_get_current_pid_tgid();
	struct creation *creation = bpf_map_lookup_elem(&creating, &thread);
	struct qp_rings rings = {};

	if (!creation) {
		event_ask_rescan();
		return 0;
	}
	binding.by_handle.scope = process_pid(bpf_get_current_task());
	binding.by_handle.name = creation->handle;
	/* Whose command it is, only user space can tell; it heeds the result for mlx5 alone. */
	rings_from_command(&rings, &binding, word_at(creation->udata),
			   word_at(creation->udata + UDATA_INPUT_SIZE));
	bpf_map_delete_elem(&creating, &thread);
	if (!is_error_pointer(binding.id.address)) {
		binding_add(&binding);
		report_cgroups();
		report_qp(EVENT_CREATE, 0, &binding, &rings);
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
	bool reset = PT_REGS_PARM3(ctx) & IB_QP_STATE &&
		     (__u32)word_at(PT_REGS_PARM2(ctx)) == QP_STATE_RESET;

	if (reset)
		rings_reset(binding.id.address);
	binding_recall(&binding);
	report_qp(EVENT_MODIFY, reset ? HAS_RESET : 0, &binding, NULL);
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
