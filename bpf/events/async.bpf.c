// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reports what happens to an owner rather than what it does: asynchronous events, port events and
 * RDMA CM events. The two *_nobtf.h headers do the same where the modules have no BTF, and
 * mlx5/firmware.h adds firmware errors. User space attaches each hook separately, since
 * any may be missing.
 */
#include "events/async_nobtf.h"
#include "events/cm_nobtf.h"
#include "mlx5/firmware.h"
#include "rdma.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

static __always_inline struct rdma_restrack_entry *restrack_of(void *element,
							       enum async_object object)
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

static __always_inline int report_async(struct ib_event *event, enum async_object object)
{
	void *element = BPF_CORE_READ(event, element.qp);
	struct raw_event *raw = raw_event_start(RAW_EVENT_ASYNC, true);

	if (!raw)
		return 0;
	raw_event_add_device(raw, BPF_CORE_READ(event, device));
	raw_event_add_owner(raw, restrack_of(element, object));
	raw->async = (struct async_facts){ (__u64)element, object, BPF_CORE_READ(event, event) };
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

/* CM events are handled in a kernel worker, so the owner is whoever created the CM id. */
static __always_inline int report_cm(struct rdma_id_private *id, __u32 type, int status)
{
	struct raw_event *raw = raw_event_start(RAW_EVENT_CM, status);

	if (!raw)
		return 0;
	raw_event_add_device(raw, BPF_CORE_READ(id, id.device));
	raw_event_add_owner(raw, &id->res);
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

	return report_cm((void *)ctx->args[0], BPF_CORE_READ(event, event),
			 BPF_CORE_READ(event, status));
}

SEC("raw_tracepoint/cm_send_rej")
int cm_reject(struct bpf_raw_tracepoint_args *ctx)
{
	return report_cm((void *)ctx->args[0], CM_REJECT_SENT, 0);
}
