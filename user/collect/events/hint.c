// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Hints for failed commands: why memory could not be pinned, or a QP could not be modified. A hint
 * is given only where the facts point to its cause.
 */
#include <errno.h>
#include <inttypes.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collect/events/events.h"
#include "model/names.h"
#include "util/units.h"

#define WRITES                                                          \
	(IB_UVERBS_ACCESS_LOCAL_WRITE | IB_UVERBS_ACCESS_REMOTE_WRITE | \
	 IB_UVERBS_ACCESS_REMOTE_ATOMIC | IB_UVERBS_ACCESS_MW_BIND)

/* What counts against the limit. Its length is zero if the command pinned nothing that is known. */
static struct call_mr pinned_by(const struct call_facts *call)
{
	const struct call_mr *mr = &call->mr;

	if (call->pinning.length || mr->dmabuf || !mr->has_address ||
	    mr->access & IB_UVERBS_ACCESS_ON_DEMAND)
		return (struct call_mr){ .address = call->pinning.address,
					 .length = call->pinning.length };
	return *mr;
}

/* As the kernel reckons it, in whole pages. */
static bool is_over_limit(const struct memory_facts *facts, struct call_mr mr)
{
	const struct call_pinning *pinning = &facts->call->pinning;
	uint64_t page = facts->page_size;
	uint64_t pages =
		mr.length / page + (mr.address % page + mr.length % page + page - 1) / page;

	if (pinning->exempt || pinning->limit == RLIM_INFINITY)
		return false;
	return facts->error == EPERM ? !pinning->limit :
				       pinning->pinned_pages + pages > pinning->limit / page;
}

static void hint_limit(struct rdma_event *event, const struct memory_facts *facts,
		       struct call_mr mr)
{
	const struct call_pinning *pinning = &facts->call->pinning;
	uint64_t pinned = pinning->pinned_pages * facts->page_size;
	char sizes[3][UNITS_SIZE];

	if (pinning->limit == RLIM_INFINITY)
		rdma_event_add_text(event, "memlock_limit", NULL);
	else
		rdma_event_add(event, "memlock_limit", DETAIL_BYTES, pinning->limit);
	rdma_event_add(event, "pinned_bytes", DETAIL_BYTES, pinned);
	if (is_over_limit(facts, mr))
		rdma_event_hint(
			event,
			"%s more, with %s pinned already, is over the process's memlock limit of %s; " MEMORY_RAISE_LIMIT,
			units_size(sizes[0], (double)mr.length),
			units_size(sizes[1], (double)pinned),
			units_size(sizes[2], (double)pinning->limit));
}

static void hint_gpu(struct rdma_event *event, const char *verb, const char *peer_memory)
{
	if (peer_memory)
		rdma_event_hint(
			event,
			" %s a GPU's memory, which %s did not pin; check that it was built for this RDMA driver, or register a dma-buf",
			verb, peer_memory);
	else
		rdma_event_hint(
			event,
			" %s a GPU's memory, and no peer-memory module is loaded; load nvidia-peermem, or register a dma-buf",
			verb);
}

static void hint_mapping(struct rdma_event *event, const struct memory_facts *facts)
{
	const struct call_mr *mr = &facts->call->mr;
	const struct memory_range *range = &facts->range;
	bool read_only = range->read_only && mr->access & WRITES;

	rdma_event_add_text(event, "peer_memory", facts->peer_memory);
	if (mr->dmabuf ||
	    (range->known && !range->hole && !range->gpu && !range->no_access && !read_only))
		return;
	rdma_event_hint(event, "the range of %" PRIu64 " bytes at %#" PRIx64, (uint64_t)mr->length,
			(uint64_t)mr->address);
	if (!range->known)
		rdma_event_hint(
			event,
			" could not be pinned, as when it is not mapped, is read-only or is a GPU's; the process ended before its mappings were read");
	else if (range->hole)
		rdma_event_hint(event,
				" is not all mapped in the process, which has nothing at %#" PRIx64
				"; check the pointer and the length",
				range->hole_address);
	else if (range->gpu)
		hint_gpu(event, "is", facts->peer_memory);
	else if (range->no_access && range->uses_gpu)
		hint_gpu(event, "is closed to the CPU and so may be", facts->peer_memory);
	else if (range->no_access)
		rdma_event_hint(event, " is mapped with no access (PROT_NONE)");
	else
		rdma_event_hint(event,
				" is mapped read-only, and the access flags ask to write it");
}

void hint_memory(struct rdma_event *event, const struct memory_facts *facts)
{
	struct call_mr mr = pinned_by(facts->call);

	if ((facts->error == ENOMEM || facts->error == EPERM) && mr.length)
		hint_limit(event, facts, mr);
	else if (facts->error == EFAULT && facts->call->mr.has_address)
		hint_mapping(event, facts);
}

void hint_call(struct rdma_event *event, const struct raw_event *raw, pid_t thread)
{
	const struct call_mr *mr = &raw->call.mr;
	struct memory_facts facts = { &raw->call, raw->error, .page_size = getpagesize() };

	if (raw->error == EFAULT && mr->has_address) {
		facts.peer_memory = memory_peer_module();
		if (thread)
			facts.range = memory_look_up(thread, mr->address, mr->length);
	}
	hint_memory(event, &facts);
}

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

static void hint_addresses(struct rdma_event *event, const struct change_facts *facts)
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
	const struct call_modify *change = facts->change;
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
		hint_addresses(event, facts);
}
