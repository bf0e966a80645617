// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Why a QP would not change its state. */
#include <errno.h>
#include <string.h>

#include "collect/events/hint.h"
#include "model/names.h"

static bool is_ipv6(const char *address)
{
	return strchr(address, ':');
}

static void name_own_gid(struct rdma_event *event, const struct change_facts *facts)
{
	const struct port_gid *gid = &facts->gid;

	rdma_event_hint(event, "GID index %u", facts->change->path.sgid_index);
	if (gid->address[0])
		rdma_event_hint(event, " (%s%s%s)", gid->address, gid->netdev[0] ? " on " : "",
				gid->netdev);
}

static void blame_addresses(struct rdma_event *event, const struct change_facts *facts)
{
	const char *own = facts->gid.address, *peer = event->qp.peer.gid;
	int error = facts->error;

	if (facts->gid.absent && (error == EINVAL || error == ENODATA)) {
		name_own_gid(event, facts);
		rdma_event_hint(event,
				" is empty on port %u; choose one that `ibv_devinfo -v` lists",
				facts->change->path.port_num);
	} else if (!facts->roce) {
		return;
	} else if (!peer[0]) {
		rdma_event_hint(
			event,
			"the peer's GID is zero; send it one from an index that is not empty");
	} else if (own[0] && is_ipv6(own) != is_ipv6(peer)) {
		name_own_gid(event, facts);
		rdma_event_hint(
			event,
			" and the peer's %s are of different IP versions; choose the same kind at both ends",
			peer);
	} else if (error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH) {
		rdma_event_hint(event,
				error == ENETUNREACH ?
					"there is no route to %s from " :
					"neither %s nor a gateway answered ARP or ND from ",
				peer);
		name_own_gid(event, facts);
		rdma_event_hint(event, "; choose a GID and a device on the peer's network");
	}
}

void hint_change(struct rdma_event *event, const struct change_facts *facts)
{
	const struct call_change *change = facts->change;
	bool invalid = facts->error == EINVAL, has_path = change->mask & IB_QP_AV;
	int64_t port = event->qp.port;

	if (invalid && has_path && facts->roce && !change->path.is_global)
		rdma_event_hint(
			event,
			"RoCE needs a GRH, and the address has none; set ah_attr.is_global, grh.dgid and grh.sgid_index (a GID index, in most programs)");
	else if (invalid && has_path && change->state == QP_STATE_RTR && port != UNKNOWN &&
		 change->path.port_num != port)
		rdma_event_hint(event, "ah_attr.port_num is %u, but the QP is on port %d",
				change->path.port_num, (int)port);
	else if (invalid && has_path && !change->path.port_num)
		rdma_event_hint(event, "ah_attr.port_num is 0, but ports are numbered from 1");
	else if (invalid && change->mask & IB_QP_STATE && facts->from != UNKNOWN &&
		 change->state >= QP_STATE_INIT && change->state <= QP_STATE_RTS &&
		 (change->state > facts->from + 1 || facts->from == QP_STATE_ERR))
		rdma_event_hint(event,
				"a QP in %s cannot go to %s; the order is RESET, INIT, RTR, RTS",
				name_of_qp_state(facts->from), name_of_qp_state(change->state));
	else if (has_path && change->path.is_global)
		blame_addresses(event, facts);
}
