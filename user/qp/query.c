// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "qp/query.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "qp/update.h"
#include "qp/verbs.h"
#include "util/util.h"

/* Kept low, as the card's firmware also serves the jobs' own commands. */
#define QUERIES_PER_SECOND 200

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

void query_qp(struct registry *registry, struct control *control, struct qp *qp)
{
	struct nldev_resource answer;
	struct verbs_qp verbs;
	uint64_t address;
	int err;

	qp->stale = false;
	qp->queried_ns = clock_ns();
	if (qp->claimed && verbs_read(&verbs, qp->owner, qp->binding.by_handle.name))
		update_from_claims(registry, qp, &verbs);
	if (qp->ended || qp->untracked || !qp->device || !qp->device->listed ||
	    qp->identity.local.qpn == UNKNOWN)
		return;

	control_take_peek(control);
	err = ask(registry->devices.nldev, qp, &answer);
	address = control_take_peek(control).address;
	/* If it was destroyed meanwhile, the answer may be about another QP of that number. */
	control_drain(control);
	if (qp->ended)
		return;
	if (!err && (!address || address == qp->binding.id.address))
		update_from_query(qp, &answer, qp->queried_ns);
	else if (err == -ENOENT && !qp->claimed)
		registry_end(registry, qp);
}

static int compare_need(const void *a, const void *b)
{
	const struct qp *first = *(struct qp *const *)a, *second = *(struct qp *const *)b;

	return COMPARE(second->stale, first->stale) ?:
						      COMPARE(first->queried_ns, second->queried_ns);
}

void query_round(struct registry *registry, struct control *control, uint64_t elapsed_ns)
{
	size_t allowed = MIN(elapsed_ns, NS_PER_SECOND) * QUERIES_PER_SECOND / NS_PER_SECOND;
	struct qp **queue = must_resize(NULL, registry->count, sizeof(struct qp *)), *qp;
	size_t count = 0;

	LIST_FOREACH(qp, &registry->qps, link)
		if (qp->selected && !qp->ended)
			queue[count++] = qp;
	qsort(queue, count, sizeof(struct qp *), compare_need);
	for (size_t i = 0; i < count && (i < allowed || queue[i]->stale); i++)
		query_qp(registry, control, queue[i]);
	free(queue);
}
