// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reports what happens to an owner rather than what it does: asynchronous events, port events and
 * RDMA CM events, with the connection manager's failed commands. This file has the hooks that need
 * the modules' BTF, and the headers have the rest. User space attaches each hook separately, since
 * any may be missing.
 */
#include "events/async_nobtf.h"
#include "events/cm_calls.h"
#include "events/cm_ulp.h"
#include "events/ports.h"
#include "mlx5/eqe.h"
#include "mlx5/firmware.h"
#include "rdma.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

static __always_inline struct rdma_restrack_entry *restrack_of(void *element,
							       enum async_object object)
{
	struct ib_ucontext *context;
	struct ib_qp *qp = element;
	struct ib_pd *pd;

	switch (object) {
	case ASYNC_QP:
		if (BPF_CORE_READ(qp, real_qp) == qp)
			return &qp->res;
		/* It is one process's handle of an XRC target. */
		context = BPF_CORE_READ(qp, uobject, uevent.uobject.context);
		return &context->res;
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

static __always_inline int report_async(struct ib_event *event, enum async_object object)
{
	void *element = BPF_CORE_READ(event, element.qp);
	struct raw_event *raw = raw_event_start(RAW_EVENT_ASYNC, true);

	if (!raw)
		return 0;
	raw_event_add_device(raw, BPF_CORE_READ(event, device));
	raw_event_add_owner(raw, restrack_of(element, object));
	if (object == ASYNC_QP)
		element = BPF_CORE_READ((struct ib_qp *)element, real_qp);
	raw->async =
		(struct async_facts){ (__u64)element, object, .type = BPF_CORE_READ(event, event) };
	raw_event_send(raw);
	return 0;
}

SEC("kprobe/ib_uverbs_qp_event_handler")
int qp_event(struct pt_regs *ctx)
{
	return report_async((void *)PT_REGS_PARM1(ctx), ASYNC_QP);
}

/* Only newer kernels have a function through which all QP events of kernel ULPs pass. */
SEC("kprobe/__ib_qp_event_handler")
int kernel_qp_event(struct pt_regs *ctx)
{
	struct ib_event *event = (void *)PT_REGS_PARM1(ctx);

	return BPF_CORE_READ(event, element.qp, res.task) ? 0 : report_async(event, ASYNC_QP);
}

SEC("kprobe/ib_uverbs_cq_event_handler")
int cq_event(struct pt_regs *ctx)
{
	return report_async((void *)PT_REGS_PARM1(ctx), ASYNC_CQ);
}

SEC("kprobe/ib_uverbs_srq_event_handler")
int srq_event(struct pt_regs *ctx)
{
	return report_async((void *)PT_REGS_PARM1(ctx), ASYNC_SRQ);
}

SEC("kprobe/ib_uverbs_wq_event_handler")
int wq_event(struct pt_regs *ctx)
{
	return report_async((void *)PT_REGS_PARM1(ctx), ASYNC_WQ);
}

/* CM events are handled in a kernel worker, so the owner is whoever created the CM id. */
static __always_inline int report_cm(struct rdma_id_private *id, __u32 type, int status)
{
	struct rdma_addr___events *addresses = (void *)&id->id.route.addr;
	struct raw_event *raw = raw_event_start(RAW_EVENT_CM, status || type == CM_REJECT_SENT);

	if (!raw)
		return 0;
	raw_event_add_device(raw, BPF_CORE_READ(id, id.device));
	raw_event_add_owner(raw, &id->res);
	raw->port = BPF_CORE_READ(id, id.port_num);
	raw->cm.type = type;
	raw->cm.status = status;
	raw->cm.id.netns = BPF_CORE_READ(addresses, dev_addr.net, ns.inum);
	raw->cm.id.qpn = BPF_CORE_READ(id, qp_num);
	bpf_probe_read_kernel(raw->cm.id.source, SOCKET_ADDRESS_SIZE, &id->id.route.addr.src_addr);
	bpf_probe_read_kernel(raw->cm.id.destination, SOCKET_ADDRESS_SIZE,
			      &id->id.route.addr.dst_addr);
	raw_event_send(raw);
	return 0;
}

SEC("raw_tracepoint/cm_event_handler")
int cm_event(struct bpf_raw_tracepoint_args *ctx)
{
	struct rdma_cm_event *event = (void *)ctx->args[1];

	return report_cm((void *)ctx->args[0], BPF_CORE_READ(event, event),
			 BPF_CORE_READ(event, status));
}

/* This fires even if the rejection then fails, so a process's is taken from its command. */
SEC("raw_tracepoint/cm_send_rej")
int cm_reject(struct bpf_raw_tracepoint_args *ctx)
{
	struct rdma_id_private *id = (void *)ctx->args[0];

	return BPF_CORE_READ(id, res.task) ? 0 : report_cm(id, CM_REJECT_SENT, 0);
}
