/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The maps that all BPF objects share (bpf/maps.h). */
#ifndef HOST_BPF_MAPS_H
#define HOST_BPF_MAPS_H

#include <linux/bpf.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/shared.h"

enum map_name {
	MAP_STATE,
	MAP_QPS,
	MAP_ALIASES,
	MAP_COUNTS,
	MAP_TRAP_COUNTERS,
	MAP_MADE,
	MAP_MADE_ORDER,
	MAP_PLACES,
	MAP_DEVX_CALLS,
	MAP_EVENTS,
	/* These are made only by maps_add_timing(). */
	MAP_POSTS,
	MAP_TIMED_QPS,
	MAP_LAST_INTERVAL,
	MAP_COUNT,
};

struct maps {
	int fds[MAP_COUNT];
	size_t ring_bytes;
	size_t backlog_bytes; /* how much may wait outside the ring buffer; see records.h */
	/* MAP_STATE and MAP_TRAP_COUNTERS, in our own memory. The programs change them at any time.
	 */
	volatile struct shared_state *state;
	volatile struct trap_counter *trap_counters;
	uint32_t trap_counter_count;
};

/* The flags with which a map of this type allocates its entries on demand, or zero. */
uint32_t maps_on_demand(enum bpf_map_type type);

int maps_create(struct maps **maps, uint32_t max_qps, bool for_all_events);
/* The programs that are loaded after this time WRs. */
int maps_add_timing(struct maps *maps, uint32_t max_qps);
bool maps_can_time(const struct maps *maps);
void maps_destroy(struct maps *maps);
/* The descriptor of the shared map of this name, or -ENOENT. */
int maps_find(const struct maps *maps, const char *name);

/* For QPs that existed before the BPF programs, which add and remove later ones themselves. */
int maps_bind(const struct maps *maps, const struct qp_binding *binding);
/* Leaves alone whatever belongs to a later QP. */
void maps_unbind(const struct maps *maps, const struct qp_binding *binding);

int entries_find(int fd, const void *key, void *value);
int entries_put(int fd, const void *key, const void *value, uint64_t flags);
void entries_remove(int fd, const void *key);

/* Visits each entry of a hash map. `take` may remove the entry that it is given. */
int entries_each(int fd, size_t key_size, size_t value_size,
		 void (*take)(void *context, const void *key, const void *value), void *context);

#endif
