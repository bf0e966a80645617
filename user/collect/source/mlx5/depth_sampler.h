/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * A thread that has the reader sample the depth of every send queue, at random times, and keeps an
 * estimate of each QP's latency. It has its own share of the CPU, so it never throttles the counts.
 */
#ifndef COLLECT_SOURCE_MLX5_DEPTH_SAMPLER_H
#define COLLECT_SOURCE_MLX5_DEPTH_SAMPLER_H

#include "collect/source/mlx5/reader.h"
#include "model/latency.h"

struct depth_sampler;

/* NULL if its thread cannot start. Stop it before the reader. */
struct depth_sampler *depth_sampler_start(struct reader *reader, bool polls_finely);
/* Takes NULL. */
void depth_sampler_stop(struct depth_sampler *sampler);
/* Closes the interval with a round of its own, and forgets the QPs that have left the registry. */
void depth_sampler_collect(struct depth_sampler *sampler, const struct registry *registry);
/* Moves the QP's figures to `latency`. Returns false if its depth was unknown throughout. */
bool depth_sampler_take(struct depth_sampler *sampler, const struct qp_id *qp,
			struct latency *latency);

#endif
