// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/ends.h"

#include <stdlib.h>
#include <string.h>

#include "model/peers.h"

struct end {
	const struct qp *qp;
	size_t row; /* from 1; zero if it has none */
};

/*
 * An older QP that is not selected is never queried, so its peer is not known. It is entered by its
 * number twice: with its device, and with its GID if that is known.
 */
struct unqueried {
	int64_t qpn;
	const struct device *device;
	const char *gid;
	const struct end *end;
};

struct ends {
	struct peers peers;
	struct index unqueried;
};

static int compare_unqueried(const void *first, const void *second)
{
	const struct unqueried *a = first, *b = second;

	return COMPARE(a->qpn, b->qpn)					   ?:
		       COMPARE((uintptr_t)a->device, (uintptr_t)b->device) ?:
									     strcmp(a->gid, b->gid);
}

static bool is_unqueried(const struct qp *qp)
{
	return !qp->selected && !qp->ended && qp->device && qp->created_ns == LONG_AGO &&
	       qp->identity.peer.qpn == UNKNOWN;
}

static void add_end(struct ends *ends, struct end *end)
{
	const struct qp *qp = end->qp;
	const struct endpoint *local = &qp->identity.local;
	struct unqueried by_device = { local->qpn, qp->device, "", end };
	struct unqueried by_gid = { local->qpn, NULL, local->gid, end };

	if (!is_unqueried(qp)) {
		peers_add(&ends->peers, NULL, &qp->identity, end);
		return;
	}
	index_keep(&ends->unqueried, &by_device, sizeof(by_device));
	if (local->gid[0])
		index_keep(&ends->unqueried, &by_gid, sizeof(by_gid));
}

static bool is_within_port(const struct qp_identity *qp)
{
	if (qp->local.lid != UNKNOWN && qp->peer.lid != UNKNOWN)
		return qp->local.lid == qp->peer.lid;
	return qp->local.gid[0] && !strcmp(qp->local.gid, qp->peer.gid);
}

static const struct end *find_unqueried(const struct ends *ends, const struct qp *qp)
{
	const struct endpoint *peer = &qp->identity.peer;
	bool is_near = is_within_port(&qp->identity);
	struct unqueried like = { peer->qpn, is_near ? qp->device : NULL, is_near ? "" : peer->gid,
				  NULL };
	const struct unqueried *found = index_find(&ends->unqueried, &like);

	return found && found->end->qp->type == qp->type ? found->end : NULL;
}

static void join(const struct ends *ends, const struct qp *qp, struct row *row)
{
	const struct owner_identity *owner;
	const struct end *peer;

	if (row->qp.peer.qpn == UNKNOWN)
		return;
	peer = peers_find(&ends->peers, NULL, &row->qp) ?: find_unqueried(ends, qp);
	if (!peer)
		return;
	owner_note_peer(peer->qp->owner);
	owner = &peer->qp->owner->identity;
	row->qp.peer_owner =
		(struct peer_owner){ THIS_HOST, owner->pid, owner->start, owner->rank };
	row->peer_row = peer->row;
}

void ends_join(const struct registry *registry, struct snapshot *snapshot)
{
	struct ends ends = { .unqueried.compare = compare_unqueried };
	size_t count = 0, rows = 0;
	struct end *all = NULL;
	const struct qp *qp;

	LIST_FOREACH(qp, &registry->qps, link) {
		bool has_row = rows < snapshot->count && snapshot->rows[rows].kind == ROW_QP &&
			       snapshot->rows[rows].qp.serial == qp->identity.serial;

		rows += has_row;
		if (qp->evidence.duplicate ||
		    (qp->identity.peer.qpn == UNKNOWN && !is_unqueried(qp)))
			continue;
		all = must_grow(all, count, sizeof(*all));
		all[count++] = (struct end){ qp, has_row ? rows : 0 };
	}
	/* The registry lists the newest first, and those replace any that had their numbers. */
	for (size_t i = count; i--;)
		add_end(&ends, &all[i]);
	for (size_t i = 0; i < count; i++)
		if (all[i].row)
			join(&ends, all[i].qp, &snapshot->rows[all[i].row - 1]);
	peers_clear(&ends.peers);
	index_destroy(&ends.unqueried, free);
	free(all);
}
