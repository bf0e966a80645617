/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reports the asynchronous events of objects without BTF. It cannot see the events of kernel ULPs,
 * or the owner of an object other than a QP that was created before tracing.
 */
#ifndef BPF_EVENTS_ASYNC_NOBTF_H
#define BPF_EVENTS_ASYNC_NOBTF_H

#include "lib/nobtf.h"
#include "lib/raw_event.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

__verified_alone int report_nobtf(__u64 address, __u32 object)
{
	struct uobject_info *created;
	struct nobtf_event event;
	struct raw_event *raw;

	if (bpf_probe_read_kernel(&event, sizeof(event), (const void *)address))
		return 0;
	created = made_as(uobject_of(event.element));
	raw = raw_event_start(RAW_EVENT_ASYNC, true);
	if (!raw)
		return 0;
	if (created)
		raw->owner = created->owner;
	raw->device = event.device;
	raw->async = (struct async_facts){ event.element, object, .type = event.type };
	raw_event_send(raw);
	return 0;
}

SEC("kprobe/ib_uverbs_qp_event_handler")
int nobtf_qp_event(struct pt_regs *ctx)
{
	return report_nobtf(PT_REGS_PARM1(ctx), ASYNC_QP);
}

SEC("kprobe/ib_uverbs_cq_event_handler")
int nobtf_cq_event(struct pt_regs *ctx)
{
	return report_nobtf(PT_REGS_PARM1(ctx), ASYNC_CQ);
}

SEC("kprobe/ib_uverbs_srq_event_handler")
int nobtf_srq_event(struct pt_regs *ctx)
{
	return report_nobtf(PT_REGS_PARM1(ctx), ASYNC_SRQ);
}

SEC("kprobe/ib_uverbs_wq_event_handler")
int nobtf_wq_event(struct pt_regs *ctx)
{
	return report_nobtf(PT_REGS_PARM1(ctx), ASYNC_WQ);
}

#endif
