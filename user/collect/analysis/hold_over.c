// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/analysis/hold_over.h"

#include <stdlib.h>
#include <string.h>

#include "collect/registry/cells.h"
#include "util/util.h"

static bool is_in_first_epoch(const struct qp *qp)
{
	return !qp->ended && qp->epoch.serial <= 1 && !qp->epoch.ended_ns;
}

static bool is_unconnected(const struct qp *qp)
{
	return is_in_first_epoch(qp) && (qp->state == QP_STATE_RESET || qp->state == QP_STATE_INIT);
}

static bool has_fresh_wrs(const struct qp *qp)
{
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (cell->kind < OP_COUNT && cell_fresh(cell).count)
			return true;
	return false;
}

static bool has_reported_wrs(const struct qp *qp)
{
	for (const struct qp_cell *cell = qp->cells; cell < qp->cells + qp->cell_count; cell++)
		if (cell->kind < OP_COUNT && cell->reported.count)
			return true;
	return false;
}

void unconnected_offer(struct unconnected *list, const struct qp *qp)
{
	if (!is_unconnected(qp))
		return;
	list->qps = must_grow(list->qps, list->count, sizeof(void *));
	list->qps[list->count++] = qp;
}

void unconnected_clear(struct unconnected *list)
{
	free(list->qps);
	*list = (struct unconnected){};
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE((*(const struct qp *const *)a)->identity.local.qpn,
		       (*(const struct qp *const *)b)->identity.local.qpn);
}

static bool is_known_to_leave_its_port(const struct qp_identity *qp)
{
	if (qp->local.lid != UNKNOWN && qp->peer.lid != UNKNOWN)
		return qp->local.lid != qp->peer.lid;
	return qp->local.gid[0] && qp->peer.gid[0] && strcmp(qp->local.gid, qp->peer.gid) != 0;
}

/* An unconnected QP has no address yet, and other hosts use the same numbers. */
static bool may_be_peer(const struct qp *other, const struct qp *qp)
{
	return has_fresh_wrs(other) ||
	       (other->device == qp->device && !is_known_to_leave_its_port(&qp->identity));
}

static bool has_unconnected_peer(struct unconnected *list, const struct qp *qp)
{
	int64_t qpn = qp->identity.peer.qpn;
	size_t low = 0, high = list->count;

	if (qpn == UNKNOWN || !list->count)
		return false;
	if (!list->is_sorted)
		qsort(list->qps, list->count, sizeof(void *), compare_numbers);
	list->is_sorted = true;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (list->qps[middle]->identity.local.qpn < qpn)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < list->count && list->qps[low]->identity.local.qpn == qpn; low++)
		if (may_be_peer(list->qps[low], qp))
			return true;
	return false;
}

bool hold_over_is_due(struct unconnected *list, const struct qp *qp)
{
	if (!is_in_first_epoch(qp) || !has_fresh_wrs(qp))
		return false;
	return is_unconnected(qp) || (qp->state <= QP_STATE_RTS && qp->created_ns != LONG_AGO &&
				      !has_reported_wrs(qp) && has_unconnected_peer(list, qp));
}
