// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hints for a value that is beyond a device's limit, and for an rdma cgroup that is full. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "collect/events/verbs/hint.h"
#include "util/text.h"

/* rxe's inline data take the place of a WQE's scatter list. */
#define SGE_SIZE 16
#define RXE_MAX_TIMEOUT 31

enum checked_by {
	BY_ALL,
	/* libmlx5 has passed the value by then, and mlx5's true limit can be above the one it
	 * gives. */
	NOT_BY_MLX5,
	NOT_BY_RXE,
	BY_RXE,
};

struct limit {
	const char *verb;
	enum argument argument;
	enum checked_by checked_by;
	const char *name;
	uint64_t value;
	bool is_count; /* the argument is an index below it */
};

static bool is_checked(const struct limit *limit, const struct failure *failure)
{
	bool is_rxe = failure->driver == RDMA_DRIVER_RXE;

	if (limit->checked_by == NOT_BY_MLX5)
		return failure->driver != RDMA_DRIVER_MLX5;
	return limit->checked_by == BY_ALL || is_rxe == (limit->checked_by == BY_RXE);
}

/* A QP with an SRQ has no receive queue, and DC has limits of its own on reads. */
static bool is_exempt(enum argument argument, const struct failure *failure)
{
	if (argument == ARG_max_recv_wr || argument == ARG_max_recv_sge)
		return failure->asked.has[ARG_srq];
	return (argument == ARG_max_rd_atomic || argument == ARG_max_dest_rd_atomic) &&
	       failure->qp_type >= QP_TYPE_DRIVER;
}

static void check(struct rdma_event *event, const struct failure *failure,
		  const struct limit *limit)
{
	uint64_t asked = failure->asked.of[limit->argument];

	if (!limit->value || asked + limit->is_count <= limit->value ||
	    !failure_is(failure, limit->verb, EINVAL) || !is_checked(limit, failure) ||
	    is_exempt(limit->argument, failure))
		return;
	if (!event->hint)
		rdma_event_add(event, "limit", DETAIL_NUMBER, limit->value);
	rdma_event_hint(event, "%s%s %" PRIu64 " is %s the device's %s of %" PRIu64,
			event->hint ? "; " : "", argument_name(limit->argument), asked,
			limit->is_count ? "not below" : "over", limit->name, limit->value);
	if (failure->driver == RDMA_DRIVER_MLX5 &&
	    (limit->argument == ARG_cqe || limit->argument == ARG_max_sge ||
	     limit->argument == ARG_max_wr))
		rdma_event_hint(event, " (libmlx5 rounds it up to a power of two, less one)");
}

static void check_device(struct rdma_event *event, const struct failure *failure)
{
	const struct ib_uverbs_query_device_resp *has = &failure->limits.device;
	const struct limit limits[] = {
		{ "create_qp", ARG_max_send_wr, NOT_BY_MLX5, "max_qp_wr", has->max_qp_wr, false },
		{ "create_qp", ARG_max_recv_wr, NOT_BY_MLX5, "max_qp_wr", has->max_qp_wr, false },
		{ "create_qp", ARG_max_send_sge, NOT_BY_MLX5, "max_sge", has->max_sge, false },
		{ "create_qp", ARG_max_recv_sge, NOT_BY_MLX5, "max_sge", has->max_sge, false },
		{ "create_qp", ARG_max_inline_data, BY_RXE, "limit",
		  (uint64_t)has->max_sge * SGE_SIZE, false },
		{ "modify_qp", ARG_max_rd_atomic, BY_ALL, "max_qp_init_rd_atom",
		  has->max_qp_init_rd_atom, false },
		{ "modify_qp", ARG_max_dest_rd_atomic, NOT_BY_RXE, "max_qp_rd_atom",
		  has->max_qp_rd_atom, false },
		{ "modify_qp", ARG_pkey_index, NOT_BY_RXE, "max_pkeys", has->max_pkeys, true },
		{ "modify_qp", ARG_timeout, BY_RXE, "limit", RXE_MAX_TIMEOUT, false },
		{ "create_cq", ARG_cqe, BY_ALL, "max_cqe", has->max_cqe, false },
		{ "create_cq", ARG_comp_vector, BY_ALL, "num_comp_vectors",
		  failure->limits.comp_vectors, true },
		{ "resize_cq", ARG_cqe, BY_ALL, "max_cqe", has->max_cqe, false },
		{ "create_srq", ARG_max_wr, BY_ALL, "max_srq_wr", has->max_srq_wr, false },
		{ "create_srq", ARG_max_sge, BY_ALL, "max_srq_sge", has->max_srq_sge, false },
		{ "modify_srq", ARG_max_wr, NOT_BY_MLX5, "max_srq_wr", has->max_srq_wr, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		check(event, failure, &limits[i]);
}

bool hint_needs_limits(const struct failure *failure)
{
	static const char *const verbs[] = { "create_qp",  "modify_qp",	 "create_cq", "resize_cq",
					     "create_srq", "modify_srq", NULL };

	return failure->error == EINVAL && text_is_among(failure->verb, verbs);
}

static void check_size(struct rdma_event *event, const struct failure *failure)
{
	enum argument size = failure->asked.has[ARG_cqe] ? ARG_cqe : ARG_max_wr;

	if (failure->driver == RDMA_DRIVER_RXE && hint_needs_limits(failure) &&
	    failure->asked.has[size] && !failure->asked.of[size])
		rdma_event_hint(event, "%s must be at least 1", argument_name(size));
}

/* Objects that are file descriptors, such as completion channels, are not charged. */
const char *hint_cgroup_resource(const struct failure *failure)
{
	static const char *const others[] = { "reg_mr",	       "rereg_mr", "open_xrcd",
					      "open_qp",       "pp_alloc", "devx_obj_create",
					      "devx_umem_reg", NULL };
	static const char *const descriptors[] = { "create_comp_channel", "alloc_async_event",
						   NULL };
	const char *verb = failure->verb;

	if (failure->error != EAGAIN || text_is_among(verb, descriptors))
		return NULL;
	if (!strcmp(verb, "open_device"))
		return "hca_handle";
	if (text_after(verb, "create_") || text_after(verb, "alloc_") ||
	    text_is_among(verb, others))
		return "hca_object";
	return NULL;
}

/* The use is read a moment after the failure, when the process may have released some. */
static void check_cgroup(struct rdma_event *event, const struct failure *failure)
{
	const struct cgroup_limit *cgroup = &failure->cgroup;
	const char *resource = hint_cgroup_resource(failure);

	if (resource && cgroup->is_set) {
		rdma_event_add(event, "limit", DETAIL_NUMBER, cgroup->max);
		rdma_event_add_text(event, "cgroup", cgroup->path);
		rdma_event_hint(event, "the rdma cgroup %s allows %s=%" PRIu64 " on this device",
				cgroup->path, resource, cgroup->max);
		if (cgroup->current >= cgroup->max)
			rdma_event_hint(event, ", and all are in use");
		else
			rdma_event_hint(event,
					", which may have been reached: %" PRIu64
					" were in use a moment later",
					cgroup->current);
		rdma_event_hint(event, "; raise it in rdma.max");
	} else if (resource && cgroup->is_gone) {
		rdma_event_hint(
			event,
			"an rdma cgroup's limit on %s gives this error, but the process's cgroup was removed before its rdma.max was read",
			resource);
	}
}

void hint_limit(struct rdma_event *event, const struct failure *failure)
{
	check_device(event, failure);
	if (!event->hint)
		check_size(event, failure);
	check_cgroup(event, failure);
}
