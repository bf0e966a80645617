/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The maps that all BPF objects share (bpf/maps.h). */
#ifndef HOST_BPF_MAPS_H
#define HOST_BPF_MAPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/shared.h"

enum map_name {
	MAP_STATE,
	MAP_QPS,
	MAP_ALIASES,
	MAP_COUNTS,
	MAP_METERS,
	MAP_MADE,
	MAP_EVENTS,
	MAP_COUNT,
};

struct maps {
	int fds[MAP_COUNT];
	uint32_t cells; /* how many MAP_COUNTS holds */
	/* MAP_STATE and MAP_METERS, in our own memory. The programs change them at any time. */
	volatile struct shared_state *state;
	volatile struct meter *meters;
	uint32_t meter_count;
};

int maps_create(struct maps **maps, uint32_t max_qps);
void maps_destroy(struct maps *maps);
/* The descriptor of the shared map of this name, or -ENOENT. */
int maps_find(const struct maps *maps, const char *name);

/* For QPs that existed before the BPF programs, which add and remove later ones themselves. */
int maps_bind(const struct maps *maps, const struct qp_binding *binding);
/* Leaves alone whatever belongs to a later QP. */
void maps_unbind(const struct maps *maps, const struct qp_binding *binding);

#endif
