/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Maintains a QP's map entries from creation to destruction, with and without BTF. They are created
 * here and not in user space, so that a new QP is counted from its first WR.
 */
#ifndef BPF_DISCOVERY_LIFECYCLE_H
#define BPF_DISCOVERY_LIFECYCLE_H

#include "lib/update.h"
#include "mlx5/queues.h"

/* Replaces the binding with the one in the `qps` map, if the QP is there. */
static inline void binding_recall(struct qp_binding *binding)
{
	struct qp_binding *known = bpf_map_lookup_elem(&qps, &binding->id.address);

	if (known)
		*binding = *known;
}

static long alias_add(const struct qp_alias *alias, const struct qp_binding *binding)
{
	return alias->scope ? bpf_map_update_elem(&aliases, alias, binding, BPF_ANY) : 0;
}

static void alias_remove(const struct qp_alias *alias, const struct qp_binding *binding)
{
	struct qp_binding *known = bpf_map_lookup_elem(&aliases, alias);

	/* A later process with the same pid may have taken the alias over. */
	if (known && known->id.address == binding->id.address)
		bpf_map_delete_elem(&aliases, alias);
}

static void binding_remove(const struct qp_binding *binding)
{
	alias_remove(&binding->by_handle, binding);
	alias_remove(&binding->by_number, binding);
	bpf_map_delete_elem(&qps, &binding->id.address);
}

static inline void binding_add(struct qp_binding *binding)
{
	binding->id.born_ns = bpf_ktime_get_ns();
	if (bpf_map_update_elem(&qps, &binding->id.address, binding, BPF_ANY) ||
	    alias_add(&binding->by_handle, binding) || alias_add(&binding->by_number, binding)) {
		binding_remove(binding);
		binding->id.born_ns = 0;
		count_loss(LOSS_QP_MAP);
	}
}

/* Binds a new QP, or recalls an older one's binding, and begins its update. */
static __always_inline struct kernel_update *lifecycle_begin_update(__u32 kind,
								    struct qp_binding *binding)
{
	struct kernel_update *update;

	if (kind == UPDATE_CREATE)
		binding_add(binding);
	else
		binding_recall(binding);
	update = update_start(kind);
	if (!update)
		return NULL;
	update->binding = *binding;
	update_add_queues(update);
	return update;
}

/* `mask` is a modify_qp's, and says which of the others are given. */
static __always_inline void update_add_rights(struct kernel_update *update, __u32 mask,
					      __u32 access, __u8 rd_atomic, __u8 dest_rd_atomic)
{
	update->has |= (mask & IB_QP_MAX_QP_RD_ATOMIC ? HAS_RD_ATOMIC : 0) |
		       (mask & IB_QP_MAX_DEST_RD_ATOMIC ? HAS_DEST_RD_ATOMIC : 0);
	update->access_given = mask & IB_QP_ACCESS_FLAGS ? ACCESS_REMOTE_ALL : 0;
	update->access = access;
	update->max_rd_atomic = rd_atomic;
	update->max_dest_rd_atomic = dest_rd_atomic;
}

/*
 * Reads the owner's libibverbs objects now, since a short-lived QP is gone before user space could.
 * It is inlined because one more frame would overflow the stack during the walk of open files.
 */
static __always_inline void update_add_verbs(struct kernel_update *update)
{
	const struct qp_alias *alias = &update->binding.by_handle;

	if (!alias->scope || alias->scope != process_pid(bpf_get_current_task()))
		return;
	verbs_qp_read(&update->verbs, alias->name, copy_from_current, NULL);
}

/*
 * Called on entry, as afterwards the address may already be another QP's. In the rare case that
 * destruction fails, the caller asks for a rescan, which finds the QP again.
 */
static inline void lifecycle_destroy(__u64 address, __u32 has)
{
	struct qp_binding binding = { .id.address = address };
	struct shared_state *shared = state_get();
	struct kernel_update *update;

	if (shared)
		__sync_fetch_and_add(&shared->destroyed, 1);
	binding_recall(&binding);
	binding_remove(&binding);
	places_remove(address);
	update = update_start(UPDATE_DESTROY);
	if (!update)
		return;
	update->has = has;
	update->binding = binding;
	update_add_verbs(update);
	update_send(update);
}

#endif
