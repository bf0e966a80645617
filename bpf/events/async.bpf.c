// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Tells of what happens to an owner, rather than what it does: asynchronous events, changes of
 * ports, the connection manager's events, a failed completion just before its end, and commands
 * that mlx5's firmware refused. The two headers below stand in where the modules have no BTF.
 * User space attaches each hook alone, as any may be missing.
 */
#include "events/async_nobtf.h"
#include "events/cm_nobtf.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

static __always_inline struct rdma_restrack_entry *maker_of(void *element, enum async_object object)
{
	struct ib_pd *pd;

	switch (object) {
	case ASYNC_QP:
		return &((struct ib_qp *)element)->res;
	case ASYNC_CQ:
		return &((struct ib_cq *)element)->res;
	case ASYNC_SRQ:
		pd = BPF_CORE_READ((struct ib_srq *)element, pd);
		return &pd->res;
	default:
		pd = BPF_CORE_READ((struct ib_wq *)element, pd);
		return &pd->res;
	}
}

static __always_inline int tell_async(struct ib_event *event, enum async_object object)
{
	void *element = BPF_CORE_READ(event, element.qp);
	struct raw_event *raw = raw_event_start(RAW_EVENT_ASYNC, true);

	if (!raw)
		return 0;
	raw_event_add_device(raw, BPF_CORE_READ(event, device));
	raw_event_add_maker(raw, maker_of(element, object));
	raw->async = (struct async_facts){ (__u64)element, object, BPF_CORE_READ(event, event) };
	raw_event_send(raw);
	return 0;
}

SEC("kprobe/ib_uverbs_qp_event_handler")
int qp_event(struct pt_regs *ctx)
{
	return tell_async((void *)PT_REGS_PARM1(ctx), ASYNC_QP);
}

/* Only later kernels have a place that kernel users' events all pass. */
SEC("kprobe/__ib_qp_event_handler")
int kernel_qp_event(struct pt_regs *ctx)
{
	struct ib_event *event = (void *)PT_REGS_PARM1(ctx);

	return BPF_CORE_READ(event, element.qp, res.task) ? 0 : tell_async(event, ASYNC_QP);
}

SEC("kprobe/ib_uverbs_cq_event_handler")
int cq_event(struct pt_regs *ctx)
{
	return tell_async((void *)PT_REGS_PARM1(ctx), ASYNC_CQ);
}

SEC("kprobe/ib_uverbs_srq_event_handler")
int srq_event(struct pt_regs *ctx)
{
	return tell_async((void *)PT_REGS_PARM1(ctx), ASYNC_SRQ);
}

SEC("kprobe/ib_uverbs_wq_event_handler")
int wq_event(struct pt_regs *ctx)
{
	return tell_async((void *)PT_REGS_PARM1(ctx), ASYNC_WQ);
}

SEC("kprobe/ib_dispatch_event")
int port_event(struct pt_regs *ctx)
{
	struct ib_event *event = (void *)PT_REGS_PARM1(ctx);
	struct raw_event *raw = raw_event_start(RAW_EVENT_PORT, true);

	if (!raw)
		return 0;
	raw_event_add_device(raw, BPF_CORE_READ(event, device));
	raw->port = BPF_CORE_READ(event, element.port_num);
	raw->async.type = BPF_CORE_READ(event, event);
	raw_event_send(raw);
	return 0;
}

/* These run in a worker, so the owner is the id's maker. */
static __always_inline int tell_cm(struct rdma_id_private *id, __u32 type, int status)
{
	struct raw_event *raw = raw_event_start(RAW_EVENT_CM, status);

	if (!raw)
		return 0;
	raw_event_add_device(raw, BPF_CORE_READ(id, id.device));
	raw_event_add_maker(raw, &id->res);
	raw->port = BPF_CORE_READ(id, id.port_num);
	raw->cm.type = type;
	raw->cm.status = status;
	raw->cm.qpn = BPF_CORE_READ(id, qp_num);
	bpf_probe_read_kernel(raw->cm.source, SOCKET_ADDRESS_SIZE, &id->id.route.addr.src_addr);
	bpf_probe_read_kernel(raw->cm.destination, SOCKET_ADDRESS_SIZE,
			      &id->id.route.addr.dst_addr);
	raw_event_send(raw);
	return 0;
}

SEC("raw_tracepoint/cm_event_handler")
int cm_event(struct bpf_raw_tracepoint_args *ctx)
{
	struct rdma_cm_event *event = (void *)ctx->args[1];

	return tell_cm((void *)ctx->args[0], BPF_CORE_READ(event, event),
		       BPF_CORE_READ(event, status));
}

SEC("raw_tracepoint/cm_send_rej")
int cm_reject(struct bpf_raw_tracepoint_args *ctx)
{
	return tell_cm((void *)ctx->args[0], CM_REJECT_SENT, 0);
}

/* A command that is not waited for ends in an interrupt, of whichever task was running. */
SEC("raw_tracepoint/mlx5_cmd")
int firmware(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct raw_event *raw = raw_event_start(RAW_EVENT_FIRMWARE, true);
	struct firmware_facts *facts;

	if (!raw)
		return 0;
	if (!(BPF_CORE_READ(task, flags) & PF_KTHREAD)) {
		process_describe(&raw->owner, task);
		raw->thread = bpf_get_current_pid_tgid();
	}
	facts = &raw->firmware;
	bpf_probe_read_kernel_str(facts->command, FIRMWARE_NAME_SIZE, (const void *)ctx->args[0]);
	facts->opcode = (__u16)ctx->args[1];
	facts->op_mod = (__u16)ctx->args[2];
	bpf_probe_read_kernel_str(facts->status, FIRMWARE_NAME_SIZE, (const void *)ctx->args[3]);
	facts->syndrome = ctx->args[5];
	raw->error = -(int)ctx->args[6];
	raw_event_send(raw);
	return 0;
}

SEC("kprobe/ib_destroy_qp_user")
int qp_ending(struct pt_regs *ctx)
{
	final_cqe((void *)PT_REGS_PARM1(ctx));
	return 0;
}

SEC("kprobe/ib_modify_qp_with_udata")
int qp_resetting(struct pt_regs *ctx)
{
	if (final_cqe_is_reset(PT_REGS_PARM2(ctx), PT_REGS_PARM3(ctx)))
		final_cqe((void *)PT_REGS_PARM1(ctx));
	return 0;
}

static long look_if_owned(void *map, const __u64 *address, const struct qp_binding *binding,
			  const __u64 *pid)
{
	if (binding->by_handle.scope == *pid)
		final_cqe((void *)*address);
	return 0;
}

SEC("kprobe/do_exit")
int process_ending(struct pt_regs *ctx)
{
	__u64 pid = final_cqe_due_for();

	if (pid)
		bpf_for_each_map_elem(&qps, look_if_owned, &pid, 0);
	return 0;
}
