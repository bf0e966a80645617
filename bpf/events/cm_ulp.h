/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reports a kernel ULP's failures to bind or to resolve an address, with no module BTF. A ULP names
 * itself as it creates an ID, and is known afterwards by the ID's event handler.
 */
#ifndef BPF_EVENTS_CM_ULP_H
#define BPF_EVENTS_CM_ULP_H

#include <rdma/rdma_user_cm.h>

#include "events.h"
#include "lib/nobtf.h"
#include "lib/raw_event.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

#ifdef __TARGET_ARCH_x86
#define SIXTH_ARGUMENT(ctx) ((ctx)->r9)
#else
#define SIXTH_ARGUMENT(ctx) (((const struct user_pt_regs *)(ctx))->regs[5])
#endif

/* As of its latest ID. */
struct cm_ulp {
	char name[KERNEL_NAME_SIZE];
	__u32 netns;
	__u32 port_space;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 64);
	__type(key, __u64);
	__type(value, struct cm_ulp);
} cm_ulps SEC(".maps");

struct cm_ulp_call {
	__u64 handler;
	__u64 source;
	__u64 destination; /* zero for a bind */
	__u64 start_ns;
};

/* By thread. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 256);
	__type(key, __u64);
	__type(value, struct cm_ulp_call);
} cm_ulp_calls SEC(".maps");

SEC("kprobe/__rdma_create_kernel_id")
int ulp_id_created(struct pt_regs *ctx)
{
	struct net *net = (void *)PT_REGS_PARM1(ctx);
	struct cm_ulp ulp = { .port_space = PT_REGS_PARM4(ctx) };
	__u64 handler = PT_REGS_PARM2(ctx);

	ulp.netns = BPF_CORE_READ(net, ns.inum);
	bpf_probe_read_kernel_str(ulp.name, sizeof(ulp.name), (const void *)SIXTH_ARGUMENT(ctx));
	bpf_map_update_elem(&cm_ulps, &handler, &ulp, BPF_ANY);
	return 0;
}

/* On Linux 5.10 a bind can be nested in a resolution, and is then left to that. */
static __always_inline int ulp_begin(struct pt_regs *ctx, __u64 destination)
{
	struct cm_ulp_call call = { word_at(PT_REGS_PARM1(ctx) + CM_ID_HANDLER), PT_REGS_PARM2(ctx),
				    destination, bpf_ktime_get_ns() };
	__u64 thread = bpf_get_current_pid_tgid();

	if (bpf_map_lookup_elem(&cm_ulps, &call.handler))
		bpf_map_update_elem(&cm_ulp_calls, &thread, &call, BPF_NOEXIST);
	return 0;
}

static __always_inline void ulp_report(const struct cm_ulp_call *call, int error)
{
	const struct cm_ulp *ulp = bpf_map_lookup_elem(&cm_ulps, &call->handler);
	struct raw_event *raw = ulp ? raw_event_start(RAW_EVENT_CM, true) : NULL;
	struct cm_call_facts *facts;

	if (!raw)
		return;
	raw->error = error;
	__builtin_memcpy(raw->kernel_name, ulp->name, sizeof(ulp->name));
	facts = &raw->cm_call;
	facts->id.netns = ulp->netns;
	facts->id.port_space = ulp->port_space;
	facts->command = call->destination ? RDMA_USER_CM_CMD_RESOLVE_ADDR : RDMA_USER_CM_CMD_BIND;
	facts->duration_ns = raw->time_ns - call->start_ns;
	bpf_probe_read_kernel(facts->source, SOCKET_ADDRESS_SIZE, (const void *)call->source);
	bpf_probe_read_kernel(facts->destination, SOCKET_ADDRESS_SIZE,
			      (const void *)call->destination);
	raw_event_send(raw);
}

static __always_inline int ulp_finish(struct pt_regs *ctx, bool resolves)
{
	__u64 thread = bpf_get_current_pid_tgid();
	struct cm_ulp_call *call = bpf_map_lookup_elem(&cm_ulp_calls, &thread);
	int result = (int)PT_REGS_RC(ctx);

	if (!call || (call->destination && !resolves))
		return 0;
	if (result < 0)
		ulp_report(call, -result);
	bpf_map_delete_elem(&cm_ulp_calls, &thread);
	return 0;
}

SEC("kretprobe/rdma_bind_addr")
int ulp_bind_done(struct pt_regs *ctx)
{
	return ulp_finish(ctx, false);
}

SEC("kretprobe/rdma_resolve_addr")
int ulp_resolve_done(struct pt_regs *ctx)
{
	return ulp_finish(ctx, true);
}

SEC("kprobe/rdma_bind_addr")
int ulp_bind_begun(struct pt_regs *ctx)
{
	return ulp_begin(ctx, 0);
}

SEC("kprobe/rdma_resolve_addr")
int ulp_resolve_begun(struct pt_regs *ctx)
{
	return ulp_begin(ctx, PT_REGS_PARM3(ctx));
}

#endif
