// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/discovery/query.h"

#include <stdlib.h>
#include <sys/param.h>

#include "host/firmware.h"
#include "util/util.h"

/* When there are too many QPs, one query in so many goes to whichever has waited longest. */
#define FAIR_SHARE 4
/* This part of the limit is left besides the reserve, for ports that begin to carry traffic. */
#define HEADROOM_PART 16
/* The least time between checks for PSN wraps, since each goes through every QP. */
#define MIN_PERIOD_NS (50 * NS_PER_MS)
/* With BTF each query puts a record in the ring buffer, of which raw events have only a part. */
#define QUERIES_PER_RUN 128

void queries_init(struct queries *queries, const struct route *route, struct devx *devx)
{
	double limit = firmware_limit();

	*queries = (struct queries){ route, devx, token_bucket_new(limit, limit, clock_ns()),
				     .next_ns = UINT64_MAX };
}

static bool can_be_queried(const struct qp *qp)
{
	/* The scan that has found it makes its first query. */
	if (qp->identity.is_devx && qp->type == UNKNOWN)
		return false;
	return !qp->ended && !qp->evidence.untracked && !verbs_is_special(qp->type) && qp->device &&
	       qp->device->listed && qp->identity.local.qpn != UNKNOWN;
}

/* A raw packet QP is a send queue and a receive queue to the firmware. */
static unsigned int cost_of(const struct qp *qp)
{
	if (!can_be_queried(qp))
		return 0;
	return device_cost(qp->device, COST_QP_QUERY * (qp->type == QP_TYPE_RAW_PACKET ? 2 : 1));
}

static void read_verbs(const struct queries *queries, const struct qp *qp)
{
	struct update update = update_of_qp(UPDATE_VERBS, qp);

	update.read_ns = clock_ns();
	if (qp->evidence.unverified &&
	    !verbs_read(&update.verbs, qp->owner, qp->binding.by_handle.name))
		update_queue_add(queries->route->queue, &update);
}

void queries_read_verbs(const struct queries *queries)
{
	const struct qp *qp;

	LIST_FOREACH(qp, &queries->route->registry->qps, link)
		if (qp->selected && !qp->ended && !can_be_queried(qp))
			read_verbs(queries, qp);
}

static void query(struct queries *queries, struct qp *qp)
{
	/* Netlink needs the port, which is not yet known for an unverified QP. */
	bool has_port = qp->identity.port != UNKNOWN && qp->state != QP_STATE_RESET;
	struct update update = update_of_qp(UPDATE_ANSWER, qp);

	if (qp->ended)
		return;
	qp->evidence.stale = false;
	qp->evidence.queried_ns = clock_ns();
	read_verbs(queries, qp);
	if (!can_be_queried(qp))
		return;
	if (qp->identity.is_devx) {
		devx_query(queries->devx, qp);
		return;
	}
	route_query(queries->route, qp->device, has_port ? qp->identity.port : 0,
		    qp->identity.local.qpn, &update.answer);
	update_queue_add(queries->route->queue, &update);
}

static size_t soft_limit_left(struct queries *queries)
{
	return (size_t)MAX(token_bucket_spend(&queries->soft_limit, 0, clock_ns()), 0);
}

static bool ask(struct queries *queries, struct qp *qp, unsigned int reserve)
{
	unsigned int cost = cost_of(qp);

	if (cost ? !firmware_take(cost, reserve) : !soft_limit_left(queries))
		return false;
	if (!cost && can_be_queried(qp))
		token_bucket_spend(&queries->soft_limit, 1, clock_ns());
	query(queries, qp);
	return true;
}

bool queries_ask(struct queries *queries, struct qp *qp)
{
	return ask(queries, qp, queries->reserve + firmware_limit() / HEADROOM_PART);
}

void queries_await(struct queries *queries, struct qp *qp, uint64_t deadline_ns)
{
	if (firmware_await(cost_of(qp), queries->reserve, deadline_ns))
		query(queries, qp);
}

unsigned int queries_demand(const struct queries *queries)
{
	unsigned int demand = 0;
	const struct qp *qp;

	LIST_FOREACH(qp, &queries->route->registry->qps, link)
		demand += qp->selected ? cost_of(qp) : 0;
	return demand;
}

static bool is_moving(const struct qp *qp)
{
	return qp->psns.sent.rate.per_second > 0 || qp->psns.arrived.rate.per_second > 0;
}

/*
 * A QP's priority. A PSN count needs a query at both ends of the interval, so a QP that had the
 * first keeps its place.
 */
static int need_of(const struct qp *qp)
{
	/* After the start, thousands of idle QPs may be waiting for their first query. */
	if (qp->evidence.stale &&
	    (qp->created_ns != LONG_AGO || qp->evidence.queried_ns || qp->cell_count))
		return 4;
	if (is_moving(qp))
		return 2 + (qp->psns.sent.anchored || qp->psns.arrived.anchored);
	return qp->outstanding.signaled || qp->evidence.stale;
}

static int compare_wait(const void *a, const void *b)
{
	return COMPARE((*(struct qp *const *)a)->evidence.queried_ns,
		       (*(struct qp *const *)b)->evidence.queried_ns);
}

static int compare_need(const void *a, const void *b)
{
	return COMPARE(need_of(*(struct qp *const *)b), need_of(*(struct qp *const *)a)) ?:
		       compare_wait(a, b);
}

static uint64_t due_of(const struct qp *qp)
{
	return MIN(psn_counter_due(&qp->psns.sent), psn_counter_due(&qp->psns.arrived));
}

static void plan(struct queries *queries, struct qp *qp)
{
	queries->plan = must_grow(queries->plan, queries->planned, sizeof(struct qp *));
	queries->plan[queries->planned++] = qp;
}

static void round_of(struct queries *queries, struct qp **list, size_t count, size_t most)
{
	size_t allowed = MIN(most, count);
	size_t needy = allowed - (allowed + queries->rounds % FAIR_SHARE) / FAIR_SHARE;

	qsort(list, count, sizeof(struct qp *), compare_need);
	qsort(list + needy, count - needy, sizeof(struct qp *), compare_wait);
	for (size_t i = 0; i < allowed; i++)
		plan(queries, list[i]);
}

void queries_plan_round(struct queries *queries)
{
	const struct registry *registry = queries->route->registry;
	struct qp **list = must_resize(NULL, registry->count, sizeof(struct qp *)), *qp;
	size_t on_nics = 0, on_any = 0;

	queries->round_ns = clock_ns();
	/* Those on NICs go to the front, and then those on soft devices. */
	LIST_FOREACH(qp, &registry->qps, link) {
		if (!qp->selected || qp->ended)
			continue;
		if (!can_be_queried(qp)) {
			qp->evidence.stale &= qp->identity.local.qpn == UNKNOWN;
			continue;
		}
		list[on_any++] = qp;
		if (cost_of(qp)) {
			list[on_any - 1] = list[on_nics];
			list[on_nics++] = qp;
		}
	}
	round_of(queries, list + on_nics, on_any - on_nics, soft_limit_left(queries));
	if (on_nics) {
		unsigned int most = MIN(firmware_share(), firmware_available());

		round_of(queries, list, on_nics, most - MIN(queries->reserve, most));
	}
	queries->rounds++;
	/* Check again soon: only the report decides which PSN counters are anchored. */
	queries->next_ns = clock_ns() + MIN_PERIOD_NS;
	free(list);
}

void queries_plan_repeats(struct queries *queries)
{
	struct qp *qp;

	LIST_FOREACH(qp, &queries->route->registry->qps, link)
		if (!qp->ended && qp->evidence.queried_ns >= queries->round_ns &&
		    (qp->psns.sent.suspect_ns || qp->psns.arrived.suspect_ns))
			plan(queries, qp);
}

uint64_t queries_plan_due(struct queries *queries)
{
	uint64_t now_ns = clock_ns(), next_ns = now_ns + NS_PER_SECOND;
	struct qp *qp;

	if (now_ns < queries->next_ns)
		return queries->next_ns;
	LIST_FOREACH(qp, &queries->route->registry->qps, link) {
		if (!qp->selected || qp->ended)
			continue;

		if (due_of(qp) <= now_ns && qp->evidence.queried_ns + MIN_PERIOD_NS <= now_ns)
			plan(queries, qp);
		next_ns = MIN(next_ns, due_of(qp));
	}
	queries->spares_idle = queries->planned;
	queries->next_ns = MAX(next_ns, now_ns + MIN_PERIOD_NS);
	return queries->next_ns;
}

bool queries_run(struct queries *queries)
{
	size_t end = MIN(queries->done + QUERIES_PER_RUN, queries->planned);

	if (queries->done == end) {
		free(queries->plan);
		queries->plan = NULL;
		queries->planned = queries->done = 0;
		queries->spares_idle = false;
		return false;
	}
	while (queries->done < end) {
		struct qp *qp = queries->plan[queries->done++];

		if (!queries->spares_idle || is_moving(qp))
			queries_ask(queries, qp);
		else if (cost_of(qp) ||
			 (double)soft_limit_left(queries) > queries->soft_limit.capacity / 2)
			ask(queries, qp, firmware_limit() / 2);
	}
	return true;
}
