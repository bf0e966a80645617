/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Reports the events of ports and devices, with module BTF or without. They reach a process by
 * three paths: from a driver, from the core's GID table, and from the removal of the device.
 */
#ifndef BPF_EVENTS_PORTS_H
#define BPF_EVENTS_PORTS_H

#include "events.h"
#include "lib/nobtf.h"
#include "lib/raw_event.h"
#include <asm/ptrace.h>
#include <bpf/bpf_tracing.h>

/* The kernel's enum ib_event_type, and its RDMA_REMOVE_DRIVER_REMOVE. */
#define EVENT_DEVICE_FATAL 8
#define EVENT_GID_CHANGE 18
#define REMOVED_WITH_DRIVER 2

const volatile bool has_btf;

/* What a thread is doing to a device, until that gives an event. */
struct port_change {
	__u64 device;
	struct async_facts facts;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, struct port_change);
} port_changes SEC(".maps");

static __always_inline int report_port(__u64 device, __u32 port, const struct async_facts *facts)
{
	struct raw_event *raw = raw_event_start(RAW_EVENT_PORT, true);

	if (!raw)
		return 0;
	raw->device = device;
	if (has_btf)
		raw_event_add_device(raw, (void *)device);
	raw->port = port;
	raw->async = *facts;
	raw_event_send(raw);
	return 0;
}

static __always_inline int note_change(__u64 device, const struct async_facts *facts)
{
	struct port_change change = { device, *facts };

	bpf_map_update_elem(&port_changes, &(__u64){ bpf_get_current_pid_tgid() }, &change,
			    BPF_ANY);
	return 0;
}

/* Takes what the thread has noted, if that is of this type. */
static __always_inline bool take_change(__u32 type, struct port_change *change)
{
	__u64 thread = bpf_get_current_pid_tgid();
	const struct port_change *noted = bpf_map_lookup_elem(&port_changes, &thread);

	if (!noted || noted->facts.type != type)
		return false;
	*change = *noted;
	bpf_map_delete_elem(&port_changes, &thread);
	return true;
}

SEC("kprobe/ib_dispatch_event")
int port_event(struct pt_regs *ctx)
{
	struct nobtf_event event;

	if (bpf_probe_read_kernel(&event, sizeof(event), (const void *)PT_REGS_PARM1(ctx)))
		return 0;
	return report_port(event.device, (__u8)event.element,
			   &(struct async_facts){ .type = event.type });
}

/* Returns the entry's device, or zero unless it is RoCE's. Others are rewritten unchanged. */
static __always_inline __u64 read_gid(struct async_facts *facts, __u64 attributes)
{
	struct peeked_gid entry;

	if (bpf_probe_read_kernel(&entry, sizeof(entry), (const void *)attributes) ||
	    (entry.type != IB_UVERBS_GID_TYPE_ROCE_V1 && entry.type != IB_UVERBS_GID_TYPE_ROCE_V2))
		return 0;
	facts->gid_index = entry.index;
	facts->gid_type = entry.type;
	__builtin_memcpy(facts->gid, entry.gid, GID_SIZE);
	return entry.device;
}

/* The driver may yet refuse the entry, so it is reported only with its event. */
SEC("kprobe/add_modify_gid")
int gid_added(struct pt_regs *ctx)
{
	struct async_facts facts = { .type = EVENT_GID_CHANGE, .change = CHANGE_ADDED };
	__u64 device = read_gid(&facts, PT_REGS_PARM2(ctx));

	return device ? note_change(device, &facts) : 0;
}

static __always_inline __u64 gid_attributes_at(__u64 table, __u32 index)
{
	__u64 locks = bpf_core_type_size(struct mutex) + bpf_core_type_size(rwlock_t);
	__u64 after_locks = table + sizeof(__u64) + ((locks + 7) & ~7ULL);
	__u64 entries = word_at(after_locks);

	/* Newer kernels have a 32-bit mask there, and then the array itself. */
	if (!is_kernel_pointer(entries))
		entries = after_locks + sizeof(__u64);
	return word_at(entries + index * sizeof(__u64)) + sizeof(__u64) +
	       bpf_core_type_size(struct work_struct);
}

/* One event follows the removal of all of an interface's entries, so each is reported at once. */
SEC("kprobe/del_gid")
int gid_removed(struct pt_regs *ctx)
{
	struct async_facts facts = { .type = EVENT_GID_CHANGE, .change = CHANGE_REMOVED };
	__u64 device = PT_REGS_PARM1(ctx);
	__u32 index = PT_REGS_PARM4(ctx);

	if (read_gid(&facts, gid_attributes_at(PT_REGS_PARM3(ctx), index)) != device ||
	    facts.gid_index != index)
		return 0;
	note_change(device, &facts);
	return report_port(device, (__u8)PT_REGS_PARM2(ctx), &facts);
}

/* A driver's events pass here too, after port_event(), except for its GID_CHANGE. */
SEC("kprobe/ib_dispatch_event_clients")
int gid_event(struct pt_regs *ctx)
{
	struct port_change change;
	struct nobtf_event event;

	if (bpf_probe_read_kernel(&event, sizeof(event), (const void *)PT_REGS_PARM1(ctx)) ||
	    event.type != EVENT_GID_CHANGE)
		return 0;
	if (!take_change(EVENT_GID_CHANGE, &change) || change.device != event.device)
		change.facts = (struct async_facts){ .type = EVENT_GID_CHANGE };
	if (change.facts.change != CHANGE_REMOVED)
		report_port(event.device, (__u8)event.element, &change.facts);
	return 0;
}

SEC("kprobe/ib_uverbs_remove_one")
int device_removed(struct pt_regs *ctx)
{
	return note_change(PT_REGS_PARM1(ctx), &(struct async_facts){ .type = EVENT_DEVICE_FATAL,
								      .change = CHANGE_REMOVED });
}

/* Each process that has the device open gets the event from here. The first stands for all. */
SEC("kprobe/uverbs_async_event_destroy_uobj")
int removal_event(struct pt_regs *ctx)
{
	struct port_change change;

	if ((__u32)PT_REGS_PARM2(ctx) == REMOVED_WITH_DRIVER &&
	    take_change(EVENT_DEVICE_FATAL, &change))
		report_port(change.device, 0, &change.facts);
	return 0;
}

#endif
