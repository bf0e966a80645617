// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Discovers QPs on a driver stack that has no BTF, from function arguments, stable ABI and the few
 * assumptions in lib/nobtf.h. Netlink lists the QPs that were created before tracing, and the hooks
 * on our own queries show what it leaves out. User space attaches each hook separately, since not
 * every kernel has all of the functions.
 */
#include "lib/cgroup.h"
#include "discovery/lifecycle.h"
#include "discovery/targets.h"
#include "discovery/threads.h"
#include "lib/uverbs.h"
#include "mlx5/nobtf.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

/* What is known of a uverbs command that is in progress. */
struct pending {
	__u64 handle; /* the ibv_qp of a QP that is being created */
	__u64 udata;
	__u64 body; /* the address of a modify_qp command */
};

/* Has an entry for each thread whose current or last command is one of those. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, struct pending);
} pending_commands SEC(".maps");

struct qp_peek peek;
static __u64 peeked_attributes_at;

static __always_inline struct kernel_update *update_of_qp(enum update_kind kind, __u32 has,
							  struct qp_binding *binding)
{
	struct kernel_update *update = lifecycle_begin_update(kind, binding);

	if (!update)
		return NULL;
	update->has = has;
	process_describe(&update->owner, (void *)bpf_get_current_task());
	update_add_verbs(update);
	return update;
}

static void report_creation(struct qp_binding *binding)
{
	struct kernel_update *update;

	places_refine_type(binding);
	report_cgroups();
	update = update_of_qp(UPDATE_CREATE, 0, binding);
	if (update)
		update_send(update);
}

SEC("kprobe/ib_create_qp_user")
int create_user(struct pt_regs *ctx)
{
	struct pending pending = { .handle = word_at(PT_REGS_PARM5(ctx)),
				   .udata = PT_REGS_PARM4(ctx) };
	__u64 thread = bpf_get_current_pid_tgid();

	if (bpf_map_update_elem(&pending_commands, &thread, &pending, BPF_ANY))
		count_loss(LOSS_DISCOVERY_MAP);
	return 0;
}

SEC("kretprobe/ib_create_qp_user")
int create_user_done(struct pt_regs *ctx)
{
	struct qp_binding binding = { .id.address = PT_REGS_RC(ctx), .user = true };
	__u64 thread = bpf_get_current_pid_tgid();
	struct pending *pending = bpf_map_lookup_elem(&pending_commands, &thread);

	if (!pending || !pending->handle) {
		update_ask_rescan(0);
		return 0;
	}
	binding.by_handle.scope = process_pid(bpf_get_current_task());
	binding.by_handle.name = pending->handle;
	if (!is_error_pointer(binding.id.address)) {
		/* Only user space knows the driver, and it ignores these unless that is mlx5. */
		places_remove(binding.id.address);
		places_from_command(binding.id.address, word_at(pending->udata),
				    word_at(pending->udata + UDATA_INPUT_SIZE));
		report_creation(&binding);
	}
	bpf_map_delete_elem(&pending_commands, &thread);
	return 0;
}

SEC("kretprobe/ib_create_qp_kernel")
int create_kernel_done(struct pt_regs *ctx)
{
	if (!is_error_pointer(PT_REGS_RC(ctx)))
		update_ask_rescan(word_at(PT_REGS_RC(ctx)));
	return 0;
}

/*
 * Before Linux 5.15 the creation of a QP cannot be hooked, so its move to INIT stands in for that.
 */
__verified_alone int adopt(__u64 address)
{
	struct qp_binding binding = { .id.address = address, .user = true };
	__u64 uobject = uobject_of(address);
	struct uobject_info *qp = made_as(uobject);

	if (!qp)
		return 0;
	binding.by_handle = (struct qp_alias){ qp->owner.pid, word_at(uobject) };
	places_from_copy(address, (const void *)qp->command, qp->command_size);
	report_creation(&binding);
	return 0;
}

/* Takes the attributes from the modify_qp command, unless that came through write(). */
static __always_inline void update_add_path(struct kernel_update *update, __u32 mask)
{
	__u64 thread = bpf_get_current_pid_tgid();
	struct pending *pending = bpf_map_lookup_elem(&pending_commands, &thread);
	struct ib_uverbs_modify_qp command;

	if (!pending || read_user(&command, pending->body))
		return;
	mask &= command.attr_mask;
	if (mask & IB_QP_DEST_QPN) {
		update->has |= HAS_PEER_QPN;
		update->peer_qpn = command.dest_qp_num;
	}
	update->has |=
		(mask & IB_QP_SQ_PSN ? HAS_SQ_PSN : 0) | (mask & IB_QP_RQ_PSN ? HAS_RQ_PSN : 0);
	update->sq_psn = command.sq_psn;
	update->rq_psn = command.rq_psn;
	if (mask & IB_QP_AV) {
		update->has |= HAS_PEER_ADDRESS;
		update->peer_lid = command.dest.dlid;
		update->port = command.dest.port_num;
		update->gid_index = command.dest.sgid_index;
		if (command.dest.is_global)
			__builtin_memcpy(update->peer_gid, command.dest.dgid, GID_SIZE);
	}
	if (mask & IB_QP_PATH_MTU)
		update->mtu = verbs_mtu_bytes(command.path_mtu);
	update_add_rights(update, mask, command.qp_access_flags, command.max_rd_atomic,
			  command.max_dest_rd_atomic);
}

__verified_alone int report_modify(__u64 address, __u32 mask, __u32 state)
{
	struct qp_binding binding = { .id.address = address, .user = true };
	__u32 has = mask & IB_QP_STATE ? HAS_STATE : 0;
	struct kernel_update *update;

	if (has)
		places_note_state(address, state);
	if (state == QP_STATE_RESET)
		has |= HAS_RESET;
	update = update_of_qp(UPDATE_MODIFY, has, &binding);
	if (!update)
		return 0;
	update->state = state;
	update_add_path(update, mask);
	update_send(update);
	return 0;
}

/* This runs before the modification, which may still fail. */
SEC("kprobe/ib_modify_qp_with_udata")
int modify_user(struct pt_regs *ctx)
{
	__u64 address = PT_REGS_PARM1(ctx);
	__u32 mask = PT_REGS_PARM3(ctx);
	__u32 state = mask & IB_QP_STATE ? word_at(PT_REGS_PARM2(ctx)) : ~0U;
	struct qp_binding *known;

	if (state == QP_STATE_INIT && !bpf_map_lookup_elem(&qps, &address))
		adopt(address);
	known = bpf_map_lookup_elem(&qps, &address);
	if (known && state == QP_STATE_INIT &&
	    known->by_handle.scope == process_pid(bpf_get_current_task()))
		mlx5_nobtf_place_cqs(address, known->by_handle.scope, known->by_handle.name);
	return report_modify(address, mask, state);
}

SEC("kprobe/ib_destroy_qp_user")
int destroy(struct pt_regs *ctx)
{
	targets_note_destruction(PT_REGS_PARM1(ctx));
	lifecycle_destroy(PT_REGS_PARM1(ctx), 0);
	return 0;
}

SEC("kretprobe/ib_destroy_qp_user")
int destroy_done(struct pt_regs *ctx)
{
	if ((int)PT_REGS_RC(ctx))
		update_ask_rescan(0);
	return 0;
}

__verified_alone __u64 peek_at(__u64 address, __u64 device)
{
	struct peeked_gid target;

	if (bpf_probe_read_kernel(&target, sizeof(target), (const void *)address))
		return 0;
	if (target.device == device)
		peek.gids[peek.gid_count++ % PEEK_GIDS] = target;
	return target.first;
}

/*
 * One of the ib_qp's first words points to its uverbs object, and one to its local GID. User space
 * works out which.
 */
SEC("kprobe/ib_query_qp")
int query(struct pt_regs *ctx)
{
	__u64 qp = PT_REGS_PARM1(ctx), device;

	if (!current_is_tracer())
		return 0;
	device = word_at(qp);
	peek.address = qp;
	peeked_attributes_at = PT_REGS_PARM2(ctx);
	for (int i = 0; i < PEEK_WORDS; i++)
		peek.targets[i] = peek_at(word_at(qp + i * sizeof(__u64)), device);
	if (targets.qpn)
		targets_search(qp);
	return 0;
}

SEC("kretprobe/ib_query_qp")
int query_done(struct pt_regs *ctx)
{
	if (current_is_tracer())
		bpf_probe_read_kernel(&peek.attributes, sizeof(peek.attributes),
				      (const void *)peeked_attributes_at);
	return 0;
}

/*
 * Events identify a device only by its address. Counting its resources reveals that address, and
 * costs no firmware command.
 */
SEC("kprobe/rdma_restrack_count")
int query_device(struct pt_regs *ctx)
{
	if (current_is_tracer())
		peek.address = PT_REGS_PARM1(ctx);
	return 0;
}

SEC("kprobe/ib_uverbs_ioctl")
int command(struct pt_regs *ctx)
{
	__u64 thread = bpf_get_current_pid_tgid(), at = PT_REGS_PARM3(ctx);
	struct ib_uverbs_ioctl_hdr header = {};
	struct pending pending = {};

	read_user(&header, at);
	if (uverbs_wrapped_command(&header, at) == IB_USER_VERBS_CMD_MODIFY_QP)
		pending.body = uverbs_wrapped_body(at);
	if (!pending.body)
		bpf_map_delete_elem(&pending_commands, &thread);
	else if (bpf_map_update_elem(&pending_commands, &thread, &pending, BPF_ANY))
		count_loss(LOSS_DISCOVERY_MAP);
	return 0;
}

/* No hook reports an object's end, so once the map is full each new key displaces the oldest. */
static __always_inline void made_add(const struct qp_alias *key, const struct uobject_info *object)
{
	struct qp_alias oldest;

	if (!bpf_map_lookup_elem(&made, key) && bpf_map_push_elem(&made_order, key, 0)) {
		if (!bpf_map_pop_elem(&made_order, &oldest))
			bpf_map_delete_elem(&made, &oldest);
		/* Another CPU may have taken the room. */
		if (bpf_map_push_elem(&made_order, key, 0)) {
			count_loss(LOSS_DISCOVERY_MAP);
			return;
		}
	}
	if (bpf_map_update_elem(&made, key, object, BPF_ANY))
		count_loss(LOSS_DISCOVERY_MAP);
}

/* Every object that a process creates through uverbs passes here, and its kind is not known. */
SEC("kprobe/rdma_alloc_commit_uobject")
int commit_object(struct pt_regs *ctx)
{
	struct qp_alias by_object = { KEY_BY_UOBJECT, PT_REGS_PARM1(ctx) }, by_handle;
	__u64 udata = PT_REGS_PARM2(ctx);
	struct uobject_info object = { .command_size = word_at(udata + UDATA_INPUT_SIZE) };
	__u64 size = object.command_size;

	by_handle.name = word_at(by_object.name);
	/* MRs and similar objects have no user handle, and are too numerous to keep. */
	if (!by_handle.name) {
		bpf_map_delete_elem(&made, &by_object);
		return 0;
	}
	process_describe(&object.owner, (void *)bpf_get_current_task());
	object.made_ns = bpf_ktime_get_ns();
	by_handle.scope = object.owner.pid;
	if (size > sizeof(object.command))
		size = sizeof(object.command);
	if (bpf_probe_read_user(object.command, size, (const void *)word_at(udata)))
		object.command_size = 0;
	made_add(&by_object, &object);
	made_add(&by_handle, &object);
	return 0;
}
