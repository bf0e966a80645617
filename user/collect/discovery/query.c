// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/discovery/query.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "collect/registry/update.h"
#include "collect/registry/verbs.h"
#include "host/firmware.h"
#include "util/util.h"

/* When there are too many QPs, one query in so many goes to whichever has waited longest. */
#define FAIR_SHARE 4
/* This part of the limit is left besides the reserve, for ports that begin to carry traffic. */
#define HEADROOM_PART 16
/* The rounds between reports each go through every QP. */
#define SHORTEST_PERIOD_NS (50 * NS_PER_MS)

void queries_init(struct queries *queries, struct registry *registry, struct control *control)
{
	double limit = firmware_limit();

	*queries = (struct queries){ control, registry, token_bucket_new(limit, limit, clock_ns()),
				     .next_ns = UINT64_MAX };
}

static bool can_be_queried(const struct qp *qp)
{
	return !qp->ended && !qp->untracked && !verbs_is_special(qp->type) && qp->device &&
	       qp->device->listed && qp->identity.local.qpn != UNKNOWN;
}

/* A raw packet QP is a send queue and a receive queue to the firmware. */
static unsigned int cost_of(const struct qp *qp)
{
	if (!can_be_queried(qp))
		return 0;
	return device_cost(qp->device, COST_QP_QUERY * (qp->type == QP_TYPE_RAW_PACKET ? 2 : 1));
}

static void read_claims(struct registry *registry, struct qp *qp)
{
	bool had_number = qp->identity.local.qpn != UNKNOWN;
	struct verbs_qp verbs;

	if (qp->unverified && verbs_read(&verbs, qp->owner, qp->binding.by_handle.name))
		update_from_claims(registry, qp, &verbs);
	/* A DCT gets its number only after its last change. */
	if (!had_number && qp->identity.local.qpn != UNKNOWN)
		registry_changed(registry, qp);
}

/* For a QP that cannot be queried: what its process's own object says, or its device's absence. */
static void refresh(struct registry *registry, struct qp *qp)
{
	if (can_be_queried(qp))
		return;
	read_claims(registry, qp);
	if (qp->device && !qp->device->listed &&
	    (qp->unresolved || (verbs_is_special(qp->type) && qp->created_ns == LONG_AGO)))
		registry_end(registry, qp);
	if (!can_be_queried(qp) && qp->identity.local.qpn != UNKNOWN)
		qp->stale = false;
}

static void query(struct queries *queries, struct qp *qp)
{
	/* Netlink wants the port, which a QP known by its owner's word alone has yet to show. */
	bool has_port = qp->identity.port != UNKNOWN && qp->state != QP_STATE_RESET;
	struct registry *registry = queries->registry;
	struct control *control = queries->control;
	struct nldev_resource answer;
	struct qp_peek peek;
	bool resized;
	int err;

	qp->stale = false;
	qp->queried_ns = clock_ns();
	read_claims(registry, qp);
	if (!can_be_queried(qp))
		return;
	control_take_peek(control);
	err = devices_query_qp(&registry->devices, qp->device, has_port ? qp->identity.port : 0,
			       qp->identity.local.qpn, &answer);
	peek = control_take_peek(control);
	resized = control->nobtf && verbs_cqs_were_resized(qp);
	/* If it was destroyed meanwhile, the answer may be about another QP of that number. */
	control_drain(control);
	if (qp->ended)
		return;
	qp->lost_cqs |= resized;
	qp->duplicate = qp->unresolved && !err && peek.address != qp->binding.id.address &&
			registry_find_live(registry, peek.address);
	if (qp->duplicate ||
	    (qp->unresolved && (err == -ENOENT || (!err && (uint32_t)answer.pd != qp->pd)))) {
		registry_end(registry, qp);
		qp->device->rescan_wanted |= !qp->duplicate;
	} else if (!err && (!peek.address || peek.address == qp->binding.id.address)) {
		update_from_query(qp, &answer, update_mtu_of_peek(&peek, &answer), qp->queried_ns);
	} else if (err == -ENOENT && !qp->unverified) {
		registry_end(registry, qp);
	}
}

static size_t ration_left(struct queries *queries)
{
	return (size_t)MAX(token_bucket_spend(&queries->ration, 0, clock_ns()), 0);
}

static bool ask(struct queries *queries, struct qp *qp, unsigned int reserve)
{
	unsigned int cost = cost_of(qp);

	if (cost ? !firmware_take(cost, reserve) : !ration_left(queries))
		return false;
	if (!cost && can_be_queried(qp))
		token_bucket_spend(&queries->ration, 1, clock_ns());
	query(queries, qp);
	return true;
}

bool queries_ask(struct queries *queries, struct qp *qp)
{
	return ask(queries, qp, queries->reserve + firmware_limit() / HEADROOM_PART);
}

/* Queries read events, which add to the registry's list, so rounds go by a copy of it. */
static size_t list_selected(const struct registry *registry, struct qp ***list)
{
	size_t count = 0;
	struct qp *qp;

	*list = must_resize(NULL, registry->count, sizeof(struct qp *));
	LIST_FOREACH(qp, &registry->qps, link)
		if (qp->selected && !qp->ended)
			(*list)[count++] = qp;
	return count;
}

void queries_introduce(struct queries *queries, uint64_t deadline_ns)
{
	struct qp **list;
	size_t count = list_selected(queries->registry, &list);

	for (size_t i = 0; i < count; i++) {
		refresh(queries->registry, list[i]);
		if (list[i]->stale &&
		    firmware_await(cost_of(list[i]), queries->reserve, deadline_ns))
			query(queries, list[i]);
	}
	free(list);
}

unsigned int queries_demand(const struct queries *queries)
{
	unsigned int demand = 0;
	const struct qp *qp;

	LIST_FOREACH(qp, &queries->registry->qps, link)
		demand += qp->selected ? cost_of(qp) : 0;
	return demand;
}

static bool is_moving(const struct qp *qp)
{
	return qp->sent.rate.per_second > 0 || qp->arrived.rate.per_second > 0;
}

/* A figure takes a query at each end of the interval, so those that had one keep their place. */
static int need_of(const struct qp *qp)
{
	/* After the start, thousands of idle QPs may be waiting for their first query. */
	if (qp->stale && (qp->created_ns != LONG_AGO || qp->queried_ns || qp->cell_count))
		return 4;
	if (is_moving(qp))
		return 2 + (qp->sent.anchored || qp->arrived.anchored);
	return qp->outstanding.awaited || qp->stale;
}

static int compare_wait(const void *a, const void *b)
{
	return COMPARE((*(struct qp *const *)a)->queried_ns, (*(struct qp *const *)b)->queried_ns);
}

static int compare_need(const void *a, const void *b)
{
	return COMPARE(need_of(*(struct qp *const *)b), need_of(*(struct qp *const *)a)) ?:
		       compare_wait(a, b);
}

static uint64_t due_of(const struct qp *qp)
{
	return MIN(psn_counter_due(&qp->sent), psn_counter_due(&qp->arrived));
}

static void round_of(struct queries *queries, struct qp **list, size_t count, size_t most)
{
	size_t allowed = MIN(most, count);
	size_t needy = allowed - (allowed + queries->rounds % FAIR_SHARE) / FAIR_SHARE;

	qsort(list, count, sizeof(struct qp *), compare_need);
	qsort(list + needy, count - needy, sizeof(struct qp *), compare_wait);
	for (size_t i = 0; i < allowed; i++)
		queries_ask(queries, list[i]);
	for (size_t i = 0; i < allowed; i++)
		if (list[i]->sent.suspect_ns || list[i]->arrived.suspect_ns)
			queries_ask(queries, list[i]);
}

void queries_round(struct queries *queries)
{
	struct qp **list;
	size_t count = list_selected(queries->registry, &list), on_cards = 0, on_any = 0;

	/* Those on cards go to the front, and then those on soft devices. */
	for (size_t i = 0; i < count; i++) {
		struct qp *qp = list[i];

		refresh(queries->registry, qp);
		if (!can_be_queried(qp))
			continue;
		list[on_any++] = qp;
		if (cost_of(qp)) {
			list[on_any - 1] = list[on_cards];
			list[on_cards++] = qp;
		}
	}
	round_of(queries, list + on_cards, on_any - on_cards, ration_left(queries));
	if (on_cards) {
		unsigned int most = MIN(firmware_share(), firmware_available());

		round_of(queries, list, on_cards, most - MIN(queries->reserve, most));
	}
	queries->rounds++;
	/* The report has yet to say which are anchored. */
	queries->next_ns = clock_ns() + SHORTEST_PERIOD_NS;
	free(list);
}

/* Those at rest must not use up what the next report needs. */
static void keep_up(struct queries *queries, struct qp *qp)
{
	if (is_moving(qp))
		queries_ask(queries, qp);
	else if (cost_of(qp) || (double)ration_left(queries) > queries->ration.most / 2)
		ask(queries, qp, firmware_limit() / 2);
}

uint64_t queries_keep_up(struct queries *queries)
{
	uint64_t now_ns = clock_ns(), next_ns = now_ns + NS_PER_SECOND;
	struct qp **list;
	size_t count;

	if (now_ns < queries->next_ns)
		return queries->next_ns;
	count = list_selected(queries->registry, &list);
	for (size_t i = 0; i < count; i++) {
		struct qp *qp = list[i];

		if (due_of(qp) <= now_ns && qp->queried_ns + SHORTEST_PERIOD_NS <= now_ns)
			keep_up(queries, qp);
		next_ns = MIN(next_ns, due_of(qp));
	}
	free(list);
	queries->next_ns = MAX(next_ns, now_ns + SHORTEST_PERIOD_NS);
	return queries->next_ns;
}
