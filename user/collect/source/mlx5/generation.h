/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Tells whether a QP's queues still belong to it. Once it is destroyed or reset, the same memory
 * can hold another QP's WQEs, with the same QP number, long before the update has been read.
 */
#ifndef COLLECT_SOURCE_MLX5_GENERATION_H
#define COLLECT_SOURCE_MLX5_GENERATION_H

#include "host/bpf/maps.h"

struct generation {
	const struct maps *maps;
	struct qp_id qp;
	uint32_t resets;
	uint32_t endings; /* its slot's value when the `qps` map was last checked */
	bool over;
};

struct generation generation_take(const struct maps *maps, const struct qp_id *qp, uint32_t resets);
/* If true, all that was copied before the call was the QP's. Seldom needs a system call. */
bool generation_is_current(struct generation *generation);

#endif
