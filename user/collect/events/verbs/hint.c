// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The order of the rules, and those about objects, privileges and what a driver lacks. */
#include "collect/events/verbs/hint.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "model/names.h"
#include "util/text.h"

#define FIRST_MULTICAST_LID 0xc000
#define PERMISSIVE_LID 0xffff

bool failure_is(const struct failure *failure, const char *verb, int error)
{
	return failure->error == error && !strcmp(failure->verb, verb);
}

static void hint_busy(struct rdma_event *event, const struct failure *failure)
{
	static const struct {
		const char *verb;
		const char *object;
		const char *remedy;
	} cases[] = {
		{ "dealloc_pd", "PD", "destroy its QPs, SRQs, MRs, MWs and AHs" },
		{ "destroy_cq", "CQ", "destroy the QPs, SRQs and WQs that complete there" },
		{ "destroy_srq", "SRQ", "destroy the QPs that receive from it" },
		{ "destroy_qp", "QP", "detach it from its multicast groups and destroy its flows" },
		{ "destroy_wq", "WQ", "destroy the indirection tables that list it" },
		{ "destroy_rwq_ind_table", "indirection table", "destroy the QPs that use it" },
		{ "close_xrcd", "XRC domain", "destroy its QPs and SRQs" },
		{ "free_dm", "device memory", "deregister its MRs" },
		{ "destroy_counters", "set of counters", "destroy the flows that count there" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (failure_is(failure, cases[i].verb, EBUSY))
			rdma_event_hint(
				event,
				"the %s is still in use; first %s, and let other threads' calls on it return",
				cases[i].object, cases[i].remedy);
}

/* A driver may give ENOENT for reasons of its own, but not in these commands. */
static void hint_handle(struct rdma_event *event, const struct failure *failure)
{
	static const char *const lookups[] = { "create_qp", "create_srq", "alloc_mw",
					       "dereg_mr",  "close_xrcd", "free_dm",
					       "resize_cq", "modify_srq", "query_srq",
					       "query_qp",  NULL };
	const char *verb = failure->verb;

	if (failure->error == ENOENT && failure->qp_type == UNKNOWN &&
	    (text_after(verb, "destroy_") || text_after(verb, "dealloc_") ||
	     text_is_among(verb, lookups)))
		rdma_event_hint(
			event,
			"a handle names no object of this context; the object has been destroyed, or belongs to another ibv_context");
}

static void hint_process(struct rdma_event *event, const struct failure *failure)
{
	const struct arguments *asked = &failure->asked;
	bool is_raw = asked->of[ARG_qp_type] == QP_TYPE_RAW_PACKET;

	if (failure->error == EIO && failure->is_removed)
		rdma_event_hint(event, "the device has been removed; close it, and open it again");
	else if (failure->error == EACCES && failure->by_write)
		rdma_event_hint(
			event,
			"commands by write() are refused once a process has forked or changed its credentials; open the device after that");
	else if (failure->error == EMFILE)
		rdma_event_hint(event,
				"the process has no file descriptor left; raise `ulimit -n`");
	else if (failure_is(failure, "create_flow", EPERM) ||
		 (failure_is(failure, "create_qp", EPERM) && !failure->pinning.length &&
		  (is_raw || asked->of[ARG_source_qpn])))
		rdma_event_hint(event, "%s needs CAP_NET_RAW",
				!asked->has[ARG_qp_type] ? "a flow" :
				is_raw			 ? "a raw packet QP" :
							   "a QP with a source_qpn");
	else if (failure_is(failure, "create_cq", EBADF) && asked->has[ARG_comp_channel])
		rdma_event_hint(event, "descriptor %d is not a completion channel",
				(int)asked->of[ARG_comp_channel]);
}

static void hint_multicast(struct rdma_event *event, const struct failure *failure)
{
	uint64_t lid = failure->asked.of[ARG_mlid];

	if (!failure->asked.has[ARG_mgid])
		return;
	if (failure_is(failure, "detach_mcast", EINVAL) && failure->qp_type != UNKNOWN)
		rdma_event_hint(event, "the QP is not attached to a group with that GID and LID");
	if (!failure_is(failure, "attach_mcast", EINVAL))
		return;
	if (!failure_is_multicast(failure))
		rdma_event_hint(event, "the GID is not a multicast address");
	else if (failure->qp_type != UNKNOWN && failure->qp_type != QP_TYPE_UD)
		rdma_event_hint(event,
				"only a UD QP can join a multicast group, and this one is %s",
				name_of_qp_type(failure->qp_type));
	else if (failure->ports && !failure->is_roce &&
		 (lid < FIRST_MULTICAST_LID || lid == PERMISSIVE_LID))
		rdma_event_hint(event, "a multicast LID is from 0xc000 to 0xfffe");
}

static void hint_creation(struct rdma_event *event, const struct failure *failure)
{
	const struct arguments *asked = &failure->asked;
	uint64_t type = asked->of[ARG_qp_type], mw_type = asked->of[ARG_mw_type];
	bool is_plain = type >= QP_TYPE_RC && type <= QP_TYPE_UD;
	bool is_rxe = failure->driver == RDMA_DRIVER_RXE;

	if (failure_is(failure, "create_qp", EINVAL) && asked->has[ARG_qp_type] && !is_plain &&
	    type != QP_TYPE_DRIVER && (type < QP_TYPE_RAW_PACKET || type > QP_TYPE_XRC_TGT))
		rdma_event_hint(event, "qp_type is %" PRIu64 ", which a process cannot create",
				type);
	else if (failure_is(failure, "create_qp", EOPNOTSUPP) && is_rxe && type && !is_plain)
		rdma_event_hint(event, "rxe has only RC, UC and UD QPs");
	else if (is_rxe &&
		 (failure_is(failure, "create_qp", EOPNOTSUPP) ||
		  failure_is(failure, "create_cq", EOPNOTSUPP)) &&
		 asked->of[ARG_flags])
		rdma_event_hint(event, "rxe supports no creation flags");
	else if (failure_is(failure, "create_srq", EOPNOTSUPP) && is_rxe && asked->of[ARG_srq_type])
		rdma_event_hint(event, "rxe has no XRC or tag-matching SRQs");
	else if (failure_is(failure, "alloc_mw", EOPNOTSUPP))
		rdma_event_hint(event, "the device has no memory windows");
	else if (failure_is(failure, "open_xrcd", EOPNOTSUPP))
		rdma_event_hint(event, "the device has no XRC");
	else if (failure_is(failure, "alloc_mw", EINVAL) && asked->has[ARG_mw_type] &&
		 mw_type != 1 && mw_type != 2)
		rdma_event_hint(event, "mw_type must be 1 or 2");
}

static void hint_srq_change(struct rdma_event *event, const struct failure *failure)
{
	uint64_t mask = failure->asked.of[ARG_attr_mask];
	bool is_mlx5 = failure->driver == RDMA_DRIVER_MLX5;

	if (!failure_is(failure, "modify_srq", EINVAL))
		return;
	if (is_mlx5 && mask & SRQ_MAX_WR)
		rdma_event_hint(event, "mlx5 cannot resize an SRQ; leave out IBV_SRQ_MAX_WR");
	else if ((is_mlx5 || failure->driver == RDMA_DRIVER_RXE) && mask == SRQ_LIMIT &&
		 failure->asked.of[ARG_srq_limit])
		rdma_event_hint(event, "srq_limit must not be more than the SRQ's own max_wr");
}

void hint_failure(struct rdma_event *event, const struct failure *failure)
{
	static void (*const rules[])(struct rdma_event *, const struct failure *) = {
		hint_memory,	hint_transition, hint_address,	  hint_limit,
		hint_attribute, hint_busy,	 hint_handle,	  hint_process,
		hint_multicast, hint_creation,	 hint_srq_change,
	};

	for (size_t i = 0; i < ARRAY_SIZE(rules) && !event->hint; i++)
		rules[i](event, failure);
}
