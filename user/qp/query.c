// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "qp/query.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "qp/update.h"
#include "qp/verbs.h"
#include "util/util.h"

/* When there are too many QPs, one query in so many goes to whichever has waited longest. */
#define FAIR_SHARE 4
/* The rounds between reports each go through every QP. */
#define SHORTEST_PERIOD_NS (50 * NS_PER_MS)

void queries_init(struct queries *queries, struct registry *registry, struct control *control,
		  uint32_t per_second)
{
	*queries =
		(struct queries){ control, registry,
				  allowance_new(per_second, per_second, clock_ns()), UINT64_MAX };
}

/* Netlink wants the port, which a QP known by its owner's word alone has yet to show. */
static int ask(struct nldev *nldev, const struct qp *qp, struct nldev_resource *answer)
{
	bool known = qp->identity.port != UNKNOWN && qp->state != QP_STATE_RESET;
	uint32_t port = known ? qp->identity.port : 1;
	uint32_t last = known ? port : qp->device->info.ports;
	int err = -EAGAIN;

	for (; port <= last && err == -EAGAIN; port++)
		err = nldev_qp(nldev, qp->device->info.index, port, qp->identity.local.qpn,
			       qp->type, answer);
	return err;
}

static void query(struct queries *queries, struct qp *qp)
{
	struct registry *registry = queries->registry;
	struct control *control = queries->control;
	struct nldev_resource answer;
	struct verbs_qp verbs;
	struct qp_peek peek;
	bool resized;
	int err;

	qp->stale = false;
	qp->queried_ns = clock_ns();
	if (qp->claimed && verbs_read(&verbs, qp->owner, qp->binding.by_handle.name))
		update_from_claims(registry, qp, &verbs);
	if (qp->ended || qp->untracked || !qp->device || !qp->device->listed ||
	    qp->identity.local.qpn == UNKNOWN)
		return;

	allowance_spend(&queries->ration, 1, qp->queried_ns);
	control_take_peek(control);
	err = ask(registry->devices.nldev, qp, &answer);
	peek = control_take_peek(control);
	resized = control->untyped && verbs_cqs_were_resized(qp);
	/* If it was destroyed meanwhile, the answer may be about another QP of that number. */
	control_drain(control);
	if (qp->ended)
		return;
	qp->lost_cqs |= resized;
	if (!err && (!peek.address || peek.address == qp->binding.id.address))
		update_from_query(qp, &answer, update_mtu_of_peek(&peek, &answer), qp->queried_ns);
	else if (err == -ENOENT && !qp->claimed)
		registry_end(registry, qp);
}

static size_t ration_left(struct queries *queries)
{
	return (size_t)MAX(allowance_spend(&queries->ration, 0, clock_ns()), 0);
}

bool queries_ask(struct queries *queries, struct qp *qp)
{
	if (!ration_left(queries))
		return false;
	query(queries, qp);
	return true;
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

void queries_introduce(struct queries *queries)
{
	struct allowance untouched = queries->ration;
	struct qp **list;
	size_t count = list_selected(queries->registry, &list);

	for (size_t i = 0; i < count; i++)
		if (list[i]->stale)
			query(queries, list[i]);
	queries->ration = untouched;
	free(list);
}

static bool is_moving(const struct qp *qp)
{
	return qp->sent.pace.rate > 0 || qp->arrived.pace.rate > 0;
}

/* A figure takes a query at each end of the interval, so those that had one keep their place. */
static int need_of(const struct qp *qp)
{
	if (qp->stale)
		return 3;
	if (is_moving(qp))
		return 1 + (qp->sent.anchored || qp->arrived.anchored);
	return qp->backlog.awaited;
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
	return MIN(sequence_due(&qp->sent), sequence_due(&qp->arrived));
}

void queries_round(struct queries *queries)
{
	struct qp **list;
	size_t count = list_selected(queries->registry, &list);
	size_t allowed = MIN(ration_left(queries), count), needy = allowed - allowed / FAIR_SHARE;

	qsort(list, count, sizeof(struct qp *), compare_need);
	qsort(list + needy, count - needy, sizeof(struct qp *), compare_wait);
	for (size_t i = 0; i < allowed; i++)
		query(queries, list[i]);
	for (size_t i = 0; i < allowed; i++)
		if (list[i]->sent.suspect_ns || list[i]->arrived.suspect_ns)
			queries_ask(queries, list[i]);
	/* The report has yet to say which are anchored. */
	queries->next_ns = clock_ns() + SHORTEST_PERIOD_NS;
	free(list);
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

		/* Those at rest must not use up what the next report needs. */
		if (due_of(qp) <= now_ns && qp->queried_ns + SHORTEST_PERIOD_NS <= now_ns &&
		    (is_moving(qp) || (double)ration_left(queries) > queries->ration.most / 2))
			queries_ask(queries, qp);
		next_ns = MIN(next_ns, due_of(qp));
	}
	free(list);
	queries->next_ns = MAX(next_ns, now_ns + SHORTEST_PERIOD_NS);
	return queries->next_ns;
}
