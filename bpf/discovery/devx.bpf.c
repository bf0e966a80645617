// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Discovers the QPs that processes create through DEVX, which the RDMA core never hears of. It
 * reads their uverbs commands, which are stable ABI, so it needs no module's BTF. An ib_uobject's
 * address stands for the ib_qp that such a QP lacks. User space finds the older ones.
 */
#include "lib/cgroup.h"
#include "lib/nobtf.h"
#include "lib/uobjects.h"
#include "discovery/lifecycle.h"
#include "mlx5/commands.h"
#include "mlx5/devx_borrow.h"
#include "mlx5/devx_objects.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

#define S_IFMT 0170000
#define S_IFCHR 0020000
#define MINOR_BITS 20

/* The uverbs devices have one fixed major number, and another once there are over 32 of them. */
__u32 majors[2];

static __always_inline struct devx_call *call_get(void)
{
	__u64 thread = bpf_get_current_pid_tgid();

	return bpf_map_lookup_elem(&devx_calls, &thread);
}

static __always_inline void call_end(void)
{
	__u64 thread = bpf_get_current_pid_tgid();

	bpf_map_delete_elem(&devx_calls, &thread);
}

/* The process has DEVX objects that no other update describes. */
__verified_alone int report_file(__u64 file, __u32 node)
{
	struct kernel_update *update = update_start(UPDATE_DEVX);

	if (!update)
		return 0;
	update->device = node;
	update->file = file;
	update->mm = (__u64)BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
	process_describe(&update->owner, (void *)bpf_get_current_task());
	update_send(update);
	return 0;
}

/* Copies the start of an attribute's buffer into the decoding, with zeros after its end. */
__verified_alone int read_command(__u64 ioctl, __u32 id)
{
	struct decoding *decoding = decoding_get();
	struct ib_uverbs_attr attribute;
	__u64 size;

	if (!decoding || read_user(&attribute, uverbs_find_attribute(ioctl, id)))
		return false;
	__builtin_memset(decoding->command, 0, sizeof(decoding->command));
	size = attribute.len;
	barrier_var(size);
	if (size > sizeof(decoding->command))
		size = sizeof(decoding->command);
	return !bpf_probe_read_user(decoding->command, size, (const void *)attribute.data);
}

static __always_inline enum devx_method method_of(const struct ib_uverbs_ioctl_hdr *header)
{
	if (header->driver_id != RDMA_DRIVER_MLX5)
		return METHOD_OTHER;
	switch (header->object_id << 16 | header->method_id) {
	case MLX5_IB_OBJECT_DEVX_OBJ << 16 | MLX5_IB_METHOD_DEVX_OBJ_CREATE:
		return METHOD_CREATE;
	case MLX5_IB_OBJECT_DEVX_OBJ << 16 | MLX5_IB_METHOD_DEVX_OBJ_MODIFY:
		return METHOD_MODIFY;
	case MLX5_IB_OBJECT_DEVX_OBJ << 16 | MLX5_IB_METHOD_DEVX_OBJ_DESTROY:
		return METHOD_DESTROY;
	case MLX5_IB_OBJECT_DEVX_UMEM << 16 | MLX5_IB_METHOD_DEVX_UMEM_REG:
		return METHOD_REGISTER_UMEM;
	case UVERBS_OBJECT_CQ << 16 | UVERBS_METHOD_CQ_CREATE:
		return METHOD_CREATE_VERBS_CQ;
	default:
		return METHOD_OTHER;
	}
}

/* A process can modify a verbs QP through DEVX too, and then the RDMA core does not hear of it. */
__verified_alone __u64 verbs_qp_of(__u64 file, __u32 handle)
{
	__u64 index = handle, uobject = xarray_step((void *)find_table(file), &index);

	for (__u64 i = 1; uobject && i < UOBJECT_WORDS; i++) {
		__u64 qp = word_at(uobject + i * sizeof(__u64));
		struct mlx5_places *all = places_find(qp);

		if (all && !all->is_devx)
			return qp;
	}
	return 0;
}

/* Returns whether the command changes the state of a QP that is known. */
static __always_inline bool call_read_change(struct devx_call *call, __u32 handle)
{
	struct decoding *decoding = decoding_get();

	if (!decoding || !read_command(call->ioctl, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN))
		return false;
	call->state = devx_state_after(devx_opcode_of(decoding->command));
	if (call->state != DEVX_NO_STATE)
		call->qp = object_named(call->file, DEVX_QP, handle) ?:
				   verbs_qp_of(call->file, handle);
	return call->qp;
}

SEC("kprobe/ib_uverbs_ioctl")
int command(struct pt_regs *ctx)
{
	struct devx_call call = { .ioctl = PT_REGS_PARM3(ctx) };
	struct file *file = (void *)PT_REGS_PARM1(ctx);
	__u64 thread = bpf_get_current_pid_tgid();
	struct ib_uverbs_ioctl_hdr header = {};
	__u32 handle;

	call_end();
	read_user(&header, call.ioctl);
	call.method = method_of(&header);
	if (call.method == METHOD_OTHER)
		return 0;
	call.file = (__u64)BPF_CORE_READ(file, private_data);
	call.node = BPF_CORE_READ(file, f_inode, i_rdev);
	if (call.method == METHOD_MODIFY || call.method == METHOD_DESTROY) {
		/* Both methods have the handle under the same id. */
		handle = uverbs_value(call.ioctl, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE);
		borrow_give_way(call.file, handle);
		if (call.method == METHOD_MODIFY && !call_read_change(&call, handle))
			return 0;
	}
	if (bpf_map_update_elem(&devx_calls, &thread, &call, BPF_ANY))
		report_file(call.file, call.node);
	return 0;
}

/* A call that failed early has left its entry behind. */
SEC("raw_tracepoint/sched_process_exit")
int thread_exit(void *ctx)
{
	call_end();
	return 0;
}

/* `key` may be a verbs QP's. `has` says which parts of the decoded context hold. */
__verified_alone int report_qp(__u32 kind, __u64 key, __u32 state, __u32 has)
{
	struct qp_binding binding = { .id.address = key, .user = true };
	struct decoding *decoding = decoding_get();
	struct devx_object *qp = object_at(key);
	struct devx_call *call = call_get();
	struct kernel_update *update;

	if (!decoding || !call)
		return 0;
	binding.type = qp ? qp->type : 0;
	update = lifecycle_begin_update(kind, &binding);
	if (!update)
		return 0;
	process_describe(&update->owner, (void *)bpf_get_current_task());
	update->device = call->node;
	update->driver = RDMA_DRIVER_MLX5;
	if (qp) {
		update->has = HAS_IDENTITY;
		update->qpn = qp->number;
		update->handle = qp->handle;
		update->file = qp->file;
	}
	update->mm = (__u64)BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
	update->state = state;
	devx_describe(update, &decoding->context, HAS_DEVX | HAS_STATE | has);
	/* Only these two commands have to give the port. */
	if (kind == UPDATE_MODIFY ? state != QP_STATE_INIT : state != QP_STATE_RTR)
		update->port = 0;
	update_send(update);
	return 0;
}

static __always_inline bool read_umem(struct devx_object *umem, __u64 ioctl)
{
	umem->kind = DEVX_UMEM;
	umem->length = uverbs_value(ioctl, MLX5_IB_ATTR_DEVX_UMEM_REG_LEN);
	/* For a dma-buf, that attribute is an offset. */
	if (!uverbs_find_attribute(ioctl, MLX5_ATTR_UMEM_REG_DMABUF_FD))
		umem->address = uverbs_value(ioctl, MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR);
	return !read_user(&umem->number, uverbs_value(ioctl, MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID));
}

static __always_inline bool read_verbs_cq(struct devx_object *cq, __u64 ioctl)
{
	__u64 own = uverbs_value(ioctl, UVERBS_ATTR_UHW_IN);
	__u32 last, entry_size;

	cq->kind = DEVX_CQ;
	cq->ibv_cq = uverbs_value(ioctl, UVERBS_ATTR_CREATE_CQ_USER_HANDLE);
	if (read_user(&cq->number, uverbs_value(ioctl, UVERBS_ATTR_UHW_OUT)) ||
	    read_user(&last, uverbs_value(ioctl, UVERBS_ATTR_CREATE_CQ_RESP_CQE)) ||
	    read_user(&entry_size, FIELD_AT(own, mlx5_ib_create_cq, cqe_size)) ||
	    read_user(&cq->address, FIELD_AT(own, mlx5_ib_create_cq, buf_addr)) ||
	    read_user(&cq->dbrec, FIELD_AT(own, mlx5_ib_create_cq, db_addr)))
		return false;
	cq->entry_size = entry_size;
	cq->length = (last + 1ULL) * cq->entry_size;
	cq->is_placed = true;
	return true;
}

static __always_inline bool read_creation(struct decoding *decoding, __u64 ioctl)
{
	decoding->object.handle = uverbs_value(ioctl, MLX5_IB_ATTR_DEVX_OBJ_CREATE_HANDLE);
	if (!read_command(ioctl, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_OUT))
		return false;
	decoding->object.number = devx_number_of(decoding->command);
	if (!read_command(ioctl, MLX5_IB_ATTR_DEVX_OBJ_CREATE_CMD_IN))
		return false;
	decoding_describe_creation();
	return true;
}

/* Returns false if the object has to be left to user space. */
static __always_inline bool take_object(struct decoding *decoding, const struct devx_call *call,
					__u64 key)
{
	struct devx_object *object = &decoding->object;

	if (call->method == METHOD_REGISTER_UMEM)
		return read_umem(object, call->ioctl) && object_keep(key);
	/* Few of these are ever used by a DEVX QP, and that QP's update says if one is missing. */
	if (call->method == METHOD_CREATE_VERBS_CQ) {
		if (read_verbs_cq(object, call->ioctl))
			object_keep(key);
		return true;
	}
	if (!read_creation(decoding, call->ioctl) || object->kind == DEVX_ETHERNET)
		return false;
	if (object->kind == DEVX_OTHER)
		return true;
	if (!object_keep(key))
		return false;
	if (object->kind == DEVX_CQ)
		return true;
	if (bpf_map_update_elem(&places, &key, &decoding->places, BPF_ANY))
		places_remove(key);
	report_cgroups();
	report_qp(UPDATE_CREATE, key, object->kind == DEVX_DCT ? QP_STATE_RTR : QP_STATE_RESET, 0);
	return true;
}

/* The object exists, and the firmware's answer has been copied to the process. */
SEC("kprobe/rdma_alloc_commit_uobject")
int commit_object(struct pt_regs *ctx)
{
	struct decoding *decoding = decoding_get();
	struct devx_call *call = call_get();

	if (!decoding || !call || call->method == METHOD_MODIFY || call->method == METHOD_DESTROY)
		return 0;
	decoding->object = (struct devx_object){
		.file = call->file,
		.serial = bpf_ktime_get_ns(),
		.mm = (__u64)BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm),
	};
	if (!take_object(decoding, call, PT_REGS_PARM1(ctx))) {
		report_cgroups();
		report_file(call->file, call->node);
	}
	call_end();
	return 0;
}

static __always_inline __u32 given_on_entering(__u32 entered, __u32 opcode)
{
	if (entered == QP_STATE_RTR)
		return HAS_PEER_QPN | HAS_PEER_ADDRESS | HAS_RQ_PSN | HAS_DEST_RD_ATOMIC;
	if (opcode == FIRMWARE_RTR2RTS_QP)
		return HAS_SQ_PSN | HAS_RD_ATOMIC;
	return entered == QP_STATE_RESET ? HAS_RESET : 0;
}

SEC("kretprobe/" DEVX_MODIFY_HANDLER)
int modify_done(struct pt_regs *ctx)
{
	struct decoding *decoding = decoding_get();
	struct devx_call *call = call_get();

	if (decoding && call && call->method == METHOD_MODIFY && !(int)PT_REGS_RC(ctx)) {
		read_command(call->ioctl, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN);
		decoding_read_context(DEVX_QP);
		places_note_state(call->qp, call->state);
		report_qp(UPDATE_MODIFY, call->qp, call->state,
			  given_on_entering(call->state, devx_opcode_of(decoding->command)));
	}
	call_end();
	return 0;
}

/* On entry to the functions that destroy a DEVX object, a umem and a verbs CQ. */
SEC("kprobe")
int destroy(struct pt_regs *ctx)
{
	struct devx_call *call = call_get();
	bool is_asked = call && call->method == METHOD_DESTROY;

	if (!devx_kind_is_qp(object_forget(PT_REGS_PARM1(ctx))))
		return 0;
	if (is_asked)
		call->qp = PT_REGS_PARM1(ctx);
	lifecycle_destroy(PT_REGS_PARM1(ctx), is_asked ? HAS_DEVX : 0);
	return 0;
}

/* If the firmware has refused, the QP has to be found again. */
SEC("kretprobe/devx_obj_cleanup")
int destroy_done(struct pt_regs *ctx)
{
	struct devx_call *call = call_get();

	if (call && call->method == METHOD_DESTROY && call->qp && (int)PT_REGS_RC(ctx))
		report_file(call->file, call->node);
	call_end();
	return 0;
}

SEC("iter/task_file")
int list_holders(struct bpf_iter__task_file *ctx)
{
	struct task_struct *task = ctx->task;
	struct devx_holder holder = {};
	struct file *file = ctx->file;

	if (!task || !file || (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFCHR)
		return 0;
	holder.node = BPF_CORE_READ(file, f_inode, i_rdev);
	if (holder.node >> MINOR_BITS != majors[0] && holder.node >> MINOR_BITS != majors[1])
		return 0;
	process_describe(&holder.owner, task);
	holder.file = (__u64)BPF_CORE_READ(file, private_data);
	holder.mm = (__u64)BPF_CORE_READ(task, mm);
	holder.pinned_pages = BPF_CORE_READ(task, mm, pinned_vm.counter);
	holder.fd = ctx->fd;
	bpf_seq_write(ctx->meta->seq, &holder, sizeof(holder));
	return 0;
}
