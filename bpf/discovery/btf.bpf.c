// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Discovers QPs with ib_core's BTF: who owns each QP, and where it is connected. nobtf.bpf.c takes
 * its place where the modules have no BTF.
 */
#include "lib/cgroup.h"
#include "lib/hook.h"
#include "discovery/lifecycle.h"
#include "discovery/threads.h"
#include "mlx5/btf.h"
#include "mlx5/gsi.h"
#include "rdma_rxe.h"
#include "lib/xarray.h"

#define S_IFMT 0170000
#define S_IFCHR 0020000

/* A file's uverbs objects, MRs among them, are walked in three nested loops of this length. */
#define WALK_STRIDE 96
/* One run walks a device's table in two such loops. */
#define TABLE_STRIDE 32

const volatile bool rxe_has_btf;

/* An object outlives the thread that made it, and with a forked child even the process. */
static struct task_struct *if_live(struct task_struct *task)
{
	return BPF_CORE_READ(task, signal, live.counter) > 0 ? task : NULL;
}

/* Forked children hold the file too; its objects are theirs only once the creator has gone. */
static bool belongs_to(struct task_struct *holder, struct task_struct *creator)
{
	return !if_live(creator) || BPF_CORE_READ(creator, signal) == BPF_CORE_READ(holder, signal);
}

/* An XRC target is reached through handles that stand for the real QP. */
static struct ib_qp *real_qp(struct ib_qp *handle)
{
	return BPF_CORE_READ(handle, real_qp);
}

/* The kernel creates an XRC target in its own name, since processes can share it. */
static bool is_user_qp(struct ib_qp *qp)
{
	return BPF_CORE_READ(qp, res.task) || (__u32)BPF_CORE_READ(qp, qp_type) == QP_TYPE_XRC_TGT;
}

static void binding_describe(struct qp_binding *binding, struct ib_qp *handle,
			     struct task_struct *owner)
{
	struct ib_qp *qp = real_qp(handle);
	struct ib_device *device = BPF_CORE_READ(qp, device);

	binding->id.address = (__u64)qp;
	binding->type = BPF_CORE_READ(qp, qp_type);
	binding->user = is_user_qp(qp);
	mlx5_alias_gsi(binding, qp);
	if (!binding->user)
		return;
	binding->by_handle.scope = process_pid((__u64)owner);
	binding->by_handle.name = BPF_CORE_READ(handle, uobject, uevent.uobject.user_handle);
	/* rxe's completions for user space name their QP by number alone. */
	if (BPF_CORE_READ(device, ops.driver_id) == RDMA_DRIVER_RXE)
		binding->by_number = (struct qp_alias){ (__u64)device, BPF_CORE_READ(qp, qp_num) };
}

static void update_add_identity(struct kernel_update *update, struct ib_qp *handle,
				struct task_struct *owner)
{
	struct ib_qp *qp = real_qp(handle);
	struct ib_device *device = BPF_CORE_READ(qp, device);
	struct ib_uqp_object *object = BPF_CORE_READ(handle, uobject);
	const char *name;

	update->has |= HAS_IDENTITY;
	if (BPF_CORE_READ_BITFIELD_PROBED(qp, res.no_track))
		update->has |= HAS_UNTRACKED;
	update->device = BPF_CORE_READ(device, index);
	update->driver = BPF_CORE_READ(device, ops.driver_id);
	BPF_CORE_READ_STR_INTO(&update->device_name, device, name);
	update->port = BPF_CORE_READ(qp, port);
	update->qpn = BPF_CORE_READ(qp, qp_num);
	BPF_CORE_READ_INTO(&update->local_gid, qp, av_sgid_attr, gid.raw);
	update->gid_type = BPF_CORE_READ(qp, av_sgid_attr, gid_type);
	if (update->has & HAS_UNTRACKED)
		mlx5_describe_untracked(update, (void *)qp);
	if (update->binding.user) {
		process_describe(&update->owner, owner);
		update->handle = BPF_CORE_READ(object, uevent.uobject.id);
		update->file = (__u64)BPF_CORE_READ(object, uevent.uobject.ufile);
		return;
	}
	/* The connection manager signs the QPs it makes; the PD has the real owner's name. */
	name = BPF_CORE_READ(qp, pd, res.kern_name) ?: BPF_CORE_READ(qp, res.kern_name);
	bpf_probe_read_kernel_str(update->kernel_name, sizeof(update->kernel_name), name);
}

__verified_alone int update_add_attributes(struct kernel_update *update, __u64 address, int mask)
{
	struct ib_qp_attr *attr = (void *)address;

	if (!update)
		return 0;
	if (mask & IB_QP_STATE) {
		update->has |= HAS_STATE;
		update->state = BPF_CORE_READ(attr, qp_state);
	}
	if (mask & IB_QP_SQ_PSN) {
		update->has |= HAS_SQ_PSN;
		update->sq_psn = BPF_CORE_READ(attr, sq_psn);
	}
	if (mask & IB_QP_RQ_PSN) {
		update->has |= HAS_RQ_PSN;
		update->rq_psn = BPF_CORE_READ(attr, rq_psn);
	}
	if (mask & IB_QP_PATH_MTU && BPF_CORE_READ(attr, path_mtu))
		update->mtu = 256U << ((BPF_CORE_READ(attr, path_mtu) - IB_MTU_256) & 7);
	if (mask & IB_QP_DEST_QPN) {
		update->has |= HAS_PEER_QPN;
		update->peer_qpn = BPF_CORE_READ(attr, dest_qp_num);
	}
	if (mask & IB_QP_AV) {
		update->has |= HAS_PEER_ADDRESS;
		if (BPF_CORE_READ(attr, ah_attr.ah_flags) & IB_AH_GRH)
			BPF_CORE_READ_INTO(&update->peer_gid, attr, ah_attr.grh.dgid.raw);
		if (BPF_CORE_READ(attr, ah_attr.type) == RDMA_AH_ATTR_TYPE_IB)
			update->peer_lid = BPF_CORE_READ(attr, ah_attr.ib.dlid);
	}
	if (mask)
		update_add_rights(update, mask, BPF_CORE_READ(attr, qp_access_flags),
				  BPF_CORE_READ(attr, max_rd_atomic),
				  BPF_CORE_READ(attr, max_dest_rd_atomic));
	return 0;
}

/* Soft-RoCE's send queue is in the kernel, which removes each WR from it on completion. */
static __always_inline void update_add_outstanding(struct kernel_update *update, struct rxe_qp *qp)
{
	struct rxe_queue *queue;

	if (update->driver != RDMA_DRIVER_RXE || !rxe_has_btf ||
	    !bpf_core_type_exists(struct rxe_qp))
		return;
	queue = BPF_CORE_READ(qp, sq.queue);
	update->has |= HAS_OUTSTANDING;
	update->completed = BPF_CORE_READ(queue, buf, consumer_index);
	update->outstanding = BPF_CORE_READ(queue, buf, producer_index) - update->completed;
	update->outstanding &= BPF_CORE_READ(queue, index_mask);
}

/* `detail` is the ib_udata of a creation, and otherwise the ib_qp_attr that `mask` is about. */
__verified_alone int report_qp(__u32 kind, __u64 handle, __u64 owner, __u64 detail, int mask)
{
	bool reset = kind == UPDATE_MODIFY && mask & IB_QP_STATE &&
		     BPF_CORE_READ((struct ib_qp_attr *)detail, qp_state) == IB_QPS_RESET;
	struct qp_binding binding = {};
	struct ib_qp *qp = real_qp((void *)handle);
	struct kernel_update *update;

	if (mlx5_owns(qp))
		return 0;
	binding_describe(&binding, (void *)handle, (void *)owner);
	/* An earlier QP at this address can have left its places, if it ended as it was found. */
	if (!bpf_map_lookup_elem(&qps, &binding.id.address) || kind == UPDATE_CREATE)
		places_remove((__u64)qp);
	if (binding.user)
		mlx5_place_queues((__u64)qp, kind == UPDATE_CREATE ? detail : 0);
	if (mask & IB_QP_STATE)
		places_note_state((__u64)qp, BPF_CORE_READ((struct ib_qp_attr *)detail, qp_state));
	places_refine_type(&binding);
	update = lifecycle_begin_update(kind, &binding);
	if (!update)
		return 0;
	update->has = reset ? HAS_RESET : 0;
	update_add_identity(update, (void *)handle, (void *)owner);
	update_add_attributes(update, detail, mask);
	update_add_outstanding(update, (void *)qp);
	update_add_verbs(update);
	update_send(update);
	return 0;
}

static int created(__u64 result, __u64 command)
{
	if (!is_error_pointer(result))
		report_qp(UPDATE_CREATE, result, bpf_get_current_task(), command, 0);
	return 0;
}

static int changed(__u32 kind, const void *ctx, int mask, int result)
{
	struct ib_qp *handle = (void *)traced_word(ctx, 0);
	struct task_struct *creator = BPF_CORE_READ(handle, real_qp, res.task);

	if (!result)
		report_qp(kind, (__u64)handle, (__u64)if_live(creator), traced_word(ctx, 1), mask);
	return 0;
}

static __always_inline int on_create_user(const void *ctx)
{
	report_cgroups();
	return created(traced_word(ctx, 6), traced_word(ctx, 3));
}
HOOK_RETURN(create_user, "ib_create_qp_user", 6)

static __always_inline int on_create_kernel(const void *ctx)
{
	return created(traced_word(ctx, 3), 0);
}
HOOK_RETURN(create_kernel, "ib_create_qp_kernel", 3)

static __always_inline int on_modify_user(const void *ctx)
{
	return changed(UPDATE_MODIFY, ctx, (int)traced_word(ctx, 2), (int)traced_word(ctx, 4));
}
HOOK_RETURN(modify_user, "ib_modify_qp_with_udata", 4)

static __always_inline int on_modify_kernel(const void *ctx)
{
	return changed(UPDATE_MODIFY, ctx, (int)traced_word(ctx, 2), (int)traced_word(ctx, 3));
}
HOOK_RETURN(modify_kernel, "ib_modify_qp", 3)

/* Drivers answer a query with the peer's address, which netlink does not pass on. */
static __always_inline int on_query(const void *ctx)
{
	if (!current_is_tracer())
		return 0;
	return changed(UPDATE_QUERIED, ctx,
		       IB_QP_STATE | IB_QP_DEST_QPN | IB_QP_AV | IB_QP_PATH_MTU |
			       IB_QP_ACCESS_FLAGS | IB_QP_MAX_QP_RD_ATOMIC |
			       IB_QP_MAX_DEST_RD_ATOMIC,
		       (int)traced_word(ctx, 4));
}
HOOK_RETURN(query, "ib_query_qp", 4)

static __always_inline int on_destroy(const void *ctx)
{
	lifecycle_destroy(traced_word(ctx, 0), 0);
	return 0;
}
HOOK_ENTRY(destroy, "ib_destroy_qp_user")

static __always_inline int on_destroy_done(const void *ctx)
{
	if ((int)traced_word(ctx, 2))
		update_ask_rescan(0);
	return 0;
}
HOOK_RETURN(destroy_done, "ib_destroy_qp_user", 2)

/* The next id to visit in the table of the device whose resources rdmasnoop is counting. */
__u64 table_cursor = QP_TABLE_END;

/* The QP in the slot that was visited last, or zero. */
static __u64 table_qp;

__verified_alone int walk_table_slot(__u64 table)
{
	__u64 entry = xarray_step((void *)table, &table_cursor);

	table_qp = entry ? entry - bpf_core_field_offset(struct ib_qp, res) : 0;
	return 0;
}

/* Returns nonzero when the walk is over. */
__verified_alone int walk_table_slots(__u64 table)
{
	for (int i = 0; i < TABLE_STRIDE; i++) {
		if (table_cursor >= QP_TABLE_END)
			return 1;
		walk_table_slot(table);
		if (table_qp && !bpf_map_lookup_elem(&qps, &table_qp))
			report_qp(UPDATE_FOUND, table_qp,
				  (__u64)if_live(BPF_CORE_READ((struct ib_qp *)table_qp, res.task)),
				  0, 0);
	}
	return 0;
}

/*
 * Finds the QPs of kernel ULPs in the table that netlink would dump. A dump would cost a firmware
 * command for each QP, and its query of QP 1 can crash a kernel whose device is being removed.
 * rdmasnoop asks for a count instead, during which the kernel holds the device.
 */
static __always_inline int on_query_table(const void *ctx)
{
	struct ib_device *device = (void *)traced_word(ctx, 0);
	__u64 type = (__u32)traced_word(ctx, 1), table;

	if (type != bpf_core_enum_value(enum rdma_restrack_type, RDMA_RESTRACK_QP) ||
	    !current_is_tracer())
		return 0;
	table = (__u64)BPF_CORE_READ(device, res) +
		type * bpf_core_type_size(struct rdma_restrack_root) +
		bpf_core_field_offset(struct rdma_restrack_root, xa);
	for (int i = 0; i < TABLE_STRIDE; i++)
		if (walk_table_slots(table) || updates_are_piling_up())
			break;
	return 0;
}
HOOK_ENTRY(query_table, "rdma_restrack_count")

struct walk {
	__u64 head;
	__u64 at;
	__u64 holder;
	__u64 found; /* a QP to report */
	bool is_paused;
};

/* The node at which the last run paused, or zero. */
static __u64 paused_at;

/* These return nonzero when the walk is over. No lock is held, so a node can vanish under it. */
__verified_alone int walk_object(struct walk *walk)
{
	struct task_struct *holder;
	struct ib_uobject *object;
	struct list_head *node;
	struct ib_qp *qp;
	__u64 next;

	if (!walk)
		return 1;
	node = (void *)walk->at;
	next = (__u64)BPF_CORE_READ(node, next);
	if (!next || (next == walk->at && next != walk->head))
		return 1;
	walk->at = next;
	if (next == walk->head)
		return 1;

	object = (void *)next - bpf_core_field_offset(struct ib_uobject, list);
	holder = (void *)walk->holder;
	/* Only a QP points both back at its object and at a real QP, which points at itself. */
	qp = BPF_CORE_READ(object, object);
	if (!qp || (void *)BPF_CORE_READ(qp, uobject) != object || !real_qp(qp) ||
	    real_qp(real_qp(qp)) != real_qp(qp))
		return 0;
	if (belongs_to(holder,
		       BPF_CORE_READ(qp, res.task) ?: BPF_CORE_READ(object, context, res.task)))
		walk->found = (__u64)qp;
	return 0;
}

/* The QP is reported from here, as Linux 6.1 has no room on the stack for one more frame. */
__verified_alone int walk_some(struct walk *walk)
{
	for (int i = 0; walk && i < WALK_STRIDE; i++) {
		walk->found = 0;
		if (walk_object(walk))
			return 1;
		if (walk->found)
			report_qp(UPDATE_FOUND, walk->found, walk->holder, 0, 0);
	}
	return 0;
}

__verified_alone int walk_pauses(struct walk *walk)
{
	if (!walk)
		return 1;
	walk->is_paused = updates_are_piling_up();
	return walk->is_paused;
}

__verified_alone int walk_many(struct walk *walk)
{
	for (int i = 0; i < WALK_STRIDE; i++)
		if (walk_some(walk) || walk_pauses(walk))
			return 1;
	return 0;
}

/* If that node has gone meanwhile, the file is walked again from its start. */
static __always_inline void walk_resume(struct walk *walk, struct ib_uverbs_file *verbs)
{
	struct list_head *node = (void *)paused_at;
	struct ib_uobject *object = (void *)node - bpf_core_field_offset(struct ib_uobject, list);

	if (node && BPF_CORE_READ(object, ufile) == verbs && BPF_CORE_READ(node, next) != node)
		walk->at = paused_at;
	paused_at = 0;
}

/*
 * Finds the QPs that exist already, with no query to any device's firmware. It pauses by returning
 * 1: the read then fails with EAGAIN, and the next begins with the same file.
 */
SEC("iter/task_file")
int walk_file(struct bpf_iter__task_file *ctx)
{
	struct task_struct *task = ctx->task;
	struct ib_uverbs_device *device;
	struct file *file = ctx->file;
	struct ib_uverbs_file *verbs;
	struct inode *inode;
	struct walk walk = {};

	if (!task || !file)
		return 0;
	inode = BPF_CORE_READ(file, f_inode);
	if ((BPF_CORE_READ(inode, i_mode) & S_IFMT) != S_IFCHR)
		return 0;
	/* A uverbs file is one whose private data leads back to the device node that was opened. */
	verbs = BPF_CORE_READ(file, private_data);
	device = BPF_CORE_READ(verbs, device);
	if (!device || &device->cdev != BPF_CORE_READ(inode, i_cdev))
		return 0;

	walk.head = (__u64)&verbs->uobjects;
	walk.at = walk.head;
	walk.holder = (__u64)BPF_CORE_READ(task, group_leader);
	if (updates_are_piling_up())
		return 1;
	walk_resume(&walk, verbs);
	for (int i = 0; i < WALK_STRIDE; i++)
		if (walk_many(&walk))
			break;
	if (walk.is_paused) {
		paused_at = walk.at;
		return 1;
	}
	if (walk.at != walk.head)
		update_ask_rescan(0);
	return 0;
}
