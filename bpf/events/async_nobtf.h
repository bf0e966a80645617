/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Asynchronous events, changes of ports and last looks, with no types of the modules. Blind to
 * kernel users, and to the owner of an object that is older than the tool, unless it is a QP.
 */
#ifndef BPF_EVENTS_ASYNC_NOBTF_H
#define BPF_EVENTS_ASYNC_NOBTF_H

#include "mlx5/final_cqe.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

__verified_alone int tell_nobtf(__u64 address, __u32 kind, __u32 object)
{
	struct made_object *maker = NULL;
	struct nobtf_event event;
	struct raw_event *raw;

	if (bpf_probe_read_kernel(&event, sizeof(event), (const void *)address))
		return 0;
	if (kind == RAW_EVENT_ASYNC)
		maker = made_as(uobject_of(event.element));
	raw = raw_event_start(kind, true);
	if (!raw)
		return 0;
	if (maker)
		raw->owner = maker->owner;
	raw->device = event.device;
	if (kind == RAW_EVENT_PORT)
		raw->port = (__u8)event.element;
	raw->async = (struct async_facts){ kind == RAW_EVENT_PORT ? 0 : event.element, object,
					   event.type };
	raw_event_send(raw);
	return 0;
}

SEC("kprobe/ib_uverbs_qp_event_handler")
int nobtf_qp_event(struct pt_regs *ctx)
{
	return tell_nobtf(PT_REGS_PARM1(ctx), RAW_EVENT_ASYNC, ASYNC_QP);
}

SEC("kprobe/ib_uverbs_cq_event_handler")
int nobtf_cq_event(struct pt_regs *ctx)
{
	return tell_nobtf(PT_REGS_PARM1(ctx), RAW_EVENT_ASYNC, ASYNC_CQ);
}

SEC("kprobe/ib_uverbs_srq_event_handler")
int nobtf_srq_event(struct pt_regs *ctx)
{
	return tell_nobtf(PT_REGS_PARM1(ctx), RAW_EVENT_ASYNC, ASYNC_SRQ);
}

SEC("kprobe/ib_uverbs_wq_event_handler")
int nobtf_wq_event(struct pt_regs *ctx)
{
	return tell_nobtf(PT_REGS_PARM1(ctx), RAW_EVENT_ASYNC, ASYNC_WQ);
}

SEC("kprobe/ib_dispatch_event")
int nobtf_port_event(struct pt_regs *ctx)
{
	return tell_nobtf(PT_REGS_PARM1(ctx), RAW_EVENT_PORT, 0);
}

/* The `qps` map may have lost the QP already, to another hook on the same function. */
static __always_inline int look_by_uobject(__u64 address)
{
	__u64 uobject = uobject_of(address);
	struct made_object *qp = made_as(uobject);

	if (qp && qp->owner.pid == process_pid(bpf_get_current_task()))
		final_cqe_nobtf(address, word_at(uobject));
	return 0;
}

SEC("kprobe/ib_destroy_qp_user")
int nobtf_qp_ending(struct pt_regs *ctx)
{
	return look_by_uobject(PT_REGS_PARM1(ctx));
}

SEC("kprobe/ib_modify_qp_with_udata")
int nobtf_qp_resetting(struct pt_regs *ctx)
{
	if (!final_cqe_is_reset(PT_REGS_PARM2(ctx), PT_REGS_PARM3(ctx)))
		return 0;
	return look_by_uobject(PT_REGS_PARM1(ctx));
}

static long look_by_handle(void *map, const __u64 *address, const struct qp_binding *binding,
			   const __u64 *pid)
{
	if (binding->by_handle.scope == *pid && binding->dbrecs[DBREC_SEND_CQ])
		final_cqe_nobtf(*address, binding->by_handle.name);
	return 0;
}

SEC("kprobe/do_exit")
int nobtf_process_ending(struct pt_regs *ctx)
{
	__u64 pid = final_cqe_due_for();

	if (pid)
		bpf_for_each_map_elem(&qps, look_by_handle, &pid, 0);
	return 0;
}

#endif
