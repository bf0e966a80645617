// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Hints for a port, a GID index or an address, in whichever command it is given. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "collect/events/verbs/hint.h"
#include "util/address.h"
#include "util/text.h"

static struct in6_addr gid_of(const struct failure *failure)
{
	struct in6_addr gid;

	memcpy(&gid, failure->asked.gid, sizeof(gid));
	return gid;
}

bool failure_is_multicast(const struct failure *failure)
{
	struct in6_addr gid = gid_of(failure);

	return IN6_IS_ADDR_MULTICAST(&gid) ||
	       (IN6_IS_ADDR_V4MAPPED(&gid) && IN_MULTICAST(ntohl(gid.s6_addr32[3])));
}

static void check_port(struct rdma_event *event, const struct failure *failure,
		       enum argument argument, const char *name)
{
	uint64_t port = failure->asked.of[argument];

	if (event->hint || !failure->asked.has[argument] || !failure->ports)
		return;
	if (!port)
		rdma_event_hint(event, "%s is 0, but ports are numbered from 1", name);
	else if (port > failure->ports)
		rdma_event_hint(event, "%s is %" PRIu64 ", but the device has %u port%s", name,
				port, failure->ports, failure->ports == 1 ? "" : "s");
}

static void check_ports(struct rdma_event *event, const struct failure *failure)
{
	const struct arguments *asked = &failure->asked;

	if (asked->has[ARG_ah_port_num] && asked->of[ARG_qp_state] == QP_STATE_RTR &&
	    failure->qp_port > 0 && asked->of[ARG_ah_port_num] != (uint64_t)failure->qp_port)
		rdma_event_hint(event, "ah_attr.port_num is %" PRIu64 ", but the QP is on port %d",
				asked->of[ARG_ah_port_num], (int)failure->qp_port);
	check_port(event, failure, ARG_port_num, "port_num");
	check_port(event, failure, ARG_ah_port_num, "ah_attr.port_num");
	check_port(event, failure, ARG_alt_port_num, "alt_port_num");
}

static void name_own_gid(struct rdma_event *event, const struct failure *failure)
{
	const struct port_gid *gid = &failure->gid;

	rdma_event_hint(event, "GID index %" PRIu64, failure->asked.of[ARG_gid_index]);
	if (gid->address[0])
		rdma_event_hint(event, " (%s%s%s)", gid->address, gid->netdev[0] ? " on " : "",
				gid->netdev);
}

static void check_gid_index(struct rdma_event *event, const struct failure *failure)
{
	const struct arguments *asked = &failure->asked;
	uint64_t port = asked->of[ARG_ah_port_num] ?: asked->of[ARG_port_num];

	if (failure->error == EINVAL && failure->gid_count &&
	    asked->of[ARG_gid_index] >= failure->gid_count) {
		rdma_event_add(event, "limit", DETAIL_NUMBER, failure->gid_count);
		name_own_gid(event, failure);
		rdma_event_hint(event, " is beyond port %" PRIu64 "'s table of %u", port,
				failure->gid_count);
	} else if (failure->error == ENODATA && failure->gid.absent) {
		name_own_gid(event, failure);
		rdma_event_hint(event, " is empty on port %" PRIu64, port);
	}
	if (event->hint)
		rdma_event_hint(event, "; choose one that `ibv_devinfo -v` lists");
}

/* Whether the kernel looks for the peer's MAC address by IP. */
static bool resolves_peer(const struct failure *failure)
{
	struct in6_addr gid = gid_of(failure);

	return failure->is_roce && failure->asked.has[ARG_dgid] && !failure_is_multicast(failure) &&
	       failure->qp_type != QP_TYPE_UD && failure->qp_type < QP_TYPE_DRIVER &&
	       !(IN6_IS_ADDR_LINKLOCAL(&gid) && text_ends_with(failure->gid.type, "v1"));
}

static void check_peer(struct rdma_event *event, const struct failure *failure)
{
	int error = failure->error;
	bool unreachable = error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH;
	const char *own = failure->gid.address;
	struct in6_addr gid = gid_of(failure);
	bool is_mixed = error == EINVAL && own[0] &&
			(strchr(own, ':') == NULL) != IN6_IS_ADDR_V4MAPPED(&gid);
	char peer[INET6_ADDRSTRLEN];

	name_gid(peer, failure->asked.gid);
	if (!peer[0] && (is_mixed || unreachable)) {
		rdma_event_hint(
			event,
			"the peer's GID is zero; send it one from an index that is not empty");
	} else if (is_mixed) {
		name_own_gid(event, failure);
		rdma_event_hint(
			event,
			" and the peer's %s are of different IP versions; choose the same kind at both ends",
			peer);
	} else if (unreachable) {
		rdma_event_hint(event,
				error == ETIMEDOUT ?
					"neither %s nor a gateway answered ARP or ND from " :
					"there is no route to %s from ",
				peer);
		name_own_gid(event, failure);
		rdma_event_hint(event, "; choose a GID and a device on the peer's network");
	}
}

void hint_address(struct rdma_event *event, const struct failure *failure)
{
	const struct arguments *asked = &failure->asked;

	if (failure->error == EINVAL)
		check_ports(event, failure);
	if (!event->hint && failure->error == EINVAL && failure->is_roce &&
	    asked->has[ARG_is_global] && !asked->of[ARG_is_global])
		rdma_event_hint(
			event,
			"RoCE needs a GRH, and the address has none; set ah_attr.is_global, grh.dgid and grh.sgid_index (a GID index, in most programs)");
	if (!event->hint && asked->has[ARG_gid_index])
		check_gid_index(event, failure);
	if (!event->hint && resolves_peer(failure))
		check_peer(event, failure);
}
