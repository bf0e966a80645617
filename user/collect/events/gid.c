// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The events of GIDs that come and go, and the connected QPs that lose theirs. */
#include <rdma/ib_user_ioctl_verbs.h>
#include <string.h>

#include "collect/events/events.h"
#include "util/text.h"

/* A port can have one link-local address many times, once for each VLAN. */
static bool sends_from(const struct qp *qp, const struct event_meta *meta, const char *address)
{
	return qp->selected && !qp->ended && qp->device == meta->device &&
	       qp->identity.port == meta->port && !strcmp(qp->identity.local.gid, address) &&
	       !text_after(address, "fe80:");
}

/* Returns how many QPs are without the address, since now or since before. */
static size_t mark_qps(struct event_log *event_log, const struct event_meta *meta,
		       const char *address, bool removed)
{
	size_t count = 0;
	struct qp *qp;

	LIST_FOREACH(qp, &event_log->registry->qps, link) {
		struct qp_history *history;

		if (!sends_from(qp, meta, address))
			continue;
		history = history_of(event_log, qp);
		if (qp->state < QP_STATE_RTR || qp->state == QP_STATE_ERR)
			continue;
		if (removed && history->gid_lost_ns <= qp->epoch.began_ns)
			history->gid_lost_ns = meta->time_ns;
		/* The kernel holds a verbs QP's index empty. A DEVX QP's can get the address again.
		 */
		if (!removed && qp->identity.is_devx)
			history->gid_lost_ns = 0;
		count += history->gid_lost_ns > qp->epoch.began_ns;
	}
	return count;
}

void describe_gid_change(struct event_log *event_log, const struct event_meta *meta,
			 const struct async_facts *facts)
{
	bool removed = facts->change == CHANGE_REMOVED;
	char address[INET6_ADDRSTRLEN];
	struct logged_event *item;
	struct rdma_event *event;
	size_t qps;

	name_gid(address, facts->gid);
	qps = mark_qps(event_log, meta, address, removed);
	item = event_log_add(event_log, meta, "port", removed && qps ? "EADDRNOTAVAIL" : NULL);
	if (!item)
		return;
	event = &item->event;
	rdma_event_add_text(event, "name", "GID_CHANGE");
	rdma_event_add_text(event, "change", removed ? "removed" : "added");
	rdma_event_add_text(event, "gid", address);
	rdma_event_add(event, "gid_index", DETAIL_NUMBER, facts->gid_index);
	rdma_event_add_text(event, "gid_type",
			    facts->gid_type == IB_UVERBS_GID_TYPE_ROCE_V2 ? "RoCE v2" :
									    "IB/RoCE v1");
	if (qps)
		rdma_event_hint(event, "%s %s %zu connected QP%s, which %s", address,
				removed ? "was the local address of" : "is back, but not for", qps,
				qps == 1 ? "" : "s",
				removed ? "can no longer send" : "must be connected anew");
}
