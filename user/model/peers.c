// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/peers.h"

#include <stdlib.h>

/* Each end is entered twice: for its own host, and for any. */
struct end {
	struct endpoint local;
	struct endpoint peer;
	bool is_for_any_host;
	const char *host;
	void *item; /* NULL if several hosts have such an end */
};

static int compare_ends(const void *first, const void *second)
{
	const struct end *a = first, *b = second;

	return endpoint_compare(&a->local, &b->local)		       ?:
		       endpoint_compare(&a->peer, &b->peer)	       ?:
		       COMPARE(a->is_for_any_host, b->is_for_any_host) ?:
		       a->is_for_any_host			       ? 0 :
					    COMPARE((uintptr_t)a->host, (uintptr_t)b->host);
}

/* On InfiniBand only one end may use a GRH, so LIDs come first. Returns whether it is connected. */
static bool make_key(struct end *end, const struct endpoint *local, const struct endpoint *peer)
{
	*end = (struct end){ .local = *local, .peer = *peer };
	if (local->lid != UNKNOWN && peer->lid != UNKNOWN)
		end->local.gid[0] = end->peer.gid[0] = '\0';
	else if (local->gid[0] && peer->gid[0])
		end->local.lid = end->peer.lid = UNKNOWN;
	else
		return false;
	return local->qpn != UNKNOWN && peer->qpn != UNKNOWN;
}

bool peers_can_join(const struct qp_identity *qp)
{
	return make_key(&(struct end){}, &qp->local, &qp->peer);
}

void peers_add(struct peers *peers, const char *host, const struct qp_identity *qp, void *item)
{
	struct end key, *end;

	if (!make_key(&key, &qp->local, &qp->peer))
		return;
	peers->ends.compare = compare_ends;
	key.host = host;
	key.item = item;
	end = index_keep(&peers->ends, &key, sizeof(key));
	end->item = item;
	key.is_for_any_host = true;
	end = index_keep(&peers->ends, &key, sizeof(key));
	end->item = end->item && end->host == host ? item : NULL;
}

void *peers_find(const struct peers *peers, const char *host, const struct qp_identity *qp)
{
	const struct end *end;
	struct end key;

	if (!peers->ends.count || !make_key(&key, &qp->peer, &qp->local))
		return NULL;
	key.host = host;
	end = index_find(&peers->ends, &key);
	key.is_for_any_host = true;
	end = end ?: index_find(&peers->ends, &key);
	return end ? end->item : NULL;
}

void peers_clear(struct peers *peers)
{
	index_destroy(&peers->ends, free);
}
