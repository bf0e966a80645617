/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The maps that all objects share. User space creates and sizes them (user/host/bpf/maps.c). */
#ifndef BPF_LIB_MAPS_H
#define BPF_LIB_MAPS_H

#include <stdbool.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "abi/shared.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct shared_state);
} state SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct qp_binding);
} qps SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct qp_alias);
	__type(value, struct qp_binding);
} aliases SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct cell_key);
	__type(value, struct cell);
} counts SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct trap_counter);
} trap_counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, struct qp_alias);
	__type(value, struct uobject_info);
} made SEC(".maps");

/* The keys of `made`, oldest first. An LRU map would take all its memory at once. */
struct {
	__uint(type, BPF_MAP_TYPE_QUEUE);
	__type(value, struct qp_alias);
} made_order SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct mlx5_places);
} places SEC(".maps");

/* By thread. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, struct devx_call);
} devx_calls SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} events SEC(".maps");

static struct shared_state *state_get(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&state, &zero);
}

static __always_inline void count_loss(enum loss cause)
{
	struct shared_state *shared = state_get();

	if (shared)
		__sync_fetch_and_add(&shared->lost[cause], 1);
}

#endif
