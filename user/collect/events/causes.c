// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/events/causes.h"

#include <infiniband/verbs.h>

#include "collect/registry/qp.h"
#include "model/names.h"
#include "util/util.h"

/* No port's limit on the length of a message is lower. */
#define MIN_MESSAGE_LIMIT (1ULL << 30)

/* What the status itself says. Those with `by_peer` follow the peer's name. */
static const struct {
	bool by_peer;
	const char *text;
} statuses[] = {
	[IBV_WC_LOC_LEN_ERR] = { false, "a message had the wrong length" },
	[IBV_WC_LOC_QP_OP_ERR] = { false,
				   "a WR does not suit this QP: its opcode, scatter list or inline size" },
	[IBV_WC_LOC_PROT_ERR] = { false,
				  "a local buffer is not inside the MR that its lkey names, or that MR is another PD's or not writable" },
	[IBV_WC_LOC_ACCESS_ERR] = { true,
				    "wrote with immediate data to memory that it may not write" },
	[IBV_WC_REM_INV_REQ_ERR] = { true, "refused a request" },
	[IBV_WC_REM_ACCESS_ERR] = { true,
				    "refused access to its memory: the rkey is wrong or stale, the range is outside that MR, or the MR or its QP lacks the remote access flag" },
	[IBV_WC_REM_OP_ERR] = { true, "failed at its own end; its completion there says why" },
	[IBV_WC_RETRY_EXC_ERR] = { true, "acknowledged nothing through all the retries" },
	[IBV_WC_RNR_RETRY_EXC_ERR] = { true,
				       "had no receive posted through all the RNR retries; post receives sooner, or raise rnr_retry (7 never gives up)" },
};

/* A list of alternatives at the end of a hint. */
struct causes {
	struct rdma_event *event;
	bool begun;
};

static void add_cause(struct causes *causes, bool is_possible, const char *text)
{
	if (!is_possible)
		return;
	rdma_event_hint(causes->event, "%s%s", causes->begun ? ", or " : ": ", text);
	causes->begun = true;
}

static void add_mtu(struct causes *causes, bool is_possible, uint32_t mtu)
{
	add_cause(causes, is_possible, "the peer's path MTU differs from this QP's");
	if (is_possible && mtu)
		rdma_event_hint(causes->event, " %u", mtu);
}

/* Whether the QP may have posted a WR of that kind, and of at least that many bytes. */
static bool may_have_posted(const struct completion_facts *facts, enum op op, uint64_t bytes)
{
	return !facts->posts_known || facts->longest[op] >= (bytes ?: 1);
}

static bool may_have_posted_any(const struct completion_facts *facts, uint64_t bytes)
{
	for (enum op op = 0; op < OP_COUNT; op++)
		if (op != OP_RECV && may_have_posted(facts, op, bytes))
			return true;
	return false;
}

static void add_invalid_request(struct causes *causes, const struct completion_facts *facts)
{
	bool atomics = may_have_posted(facts, OP_ATOMIC, 0);
	bool responses = atomics || may_have_posted(facts, OP_READ, 0);

	/* A message that is one packet under any MTU looks the same under each. */
	add_mtu(causes,
		may_have_posted(facts, OP_WRITE, MIN_MTU + 1) ||
			may_have_posted(facts, OP_SEND, MIN_MTU + 1),
		facts->mtu);
	add_cause(causes, responses || may_have_posted(facts, OP_WRITE, 0),
		  "its qp_access_flags do not allow the operation");
	add_cause(causes, may_have_posted(facts, OP_SEND, 0),
		  "a send is longer than its receive buffer");
	add_cause(causes, responses, "more reads and atomics are in flight than it allows");
	add_cause(causes, atomics, "an atomic's address is not aligned to 8 bytes");
}

static void add_wrong_length(struct causes *causes, const struct completion_facts *facts)
{
	add_cause(causes, true,
		  facts->is_datagram ?
			  "it does not fit the receive buffer after the 40 bytes of GRH" :
			  "it is longer than the receive buffer");
	add_cause(causes,
		  may_have_posted_any(facts, facts->is_datagram ? MIN_MTU + 1 : MIN_MESSAGE_LIMIT),
		  "a WR is longer than the port allows");
	add_mtu(causes, !facts->is_datagram, facts->mtu);
}

static void add_no_answer(struct causes *causes, const struct completion_facts *facts)
{
	const char *gid = causes->event->qp.local.gid;

	add_cause(causes, facts->port_down, "this port is down");
	causes->event->has_own_cause = facts->port_down;
	if (facts->port_down)
		return;
	add_cause(causes, true, "its QP has gone, failed or is not in RTR yet");
	add_cause(causes, true, "packets do not get through");
	if (gid[0])
		rdma_event_hint(causes->event, " from %s", gid);
}

void hint_refused_request(struct rdma_event *event, uint32_t mtu)
{
	struct causes causes = { .event = event };

	add_mtu(&causes, true, mtu);
	add_cause(&causes, true, "this QP's qp_access_flags do not allow the operation");
	add_cause(&causes, true, "more reads and atomics came than its max_dest_rd_atomic");
	add_cause(&causes, true, "an atomic's address is not aligned to 8 bytes");
}

/* rxe gives the status to the receive that the request had taken, as well as to the request. */
static bool hint_as_responder(struct rdma_event *event, const struct completion_facts *facts)
{
	struct causes causes = { .event = event };

	if (!facts->is_rxe || facts->status != IBV_WC_REM_INV_REQ_ERR ||
	    may_have_posted_any(facts, 0))
		return false;
	rdma_event_hint(event, "this QP refused a send");
	add_mtu(&causes, true, facts->mtu);
	return true;
}

bool hint_lost_gid(struct rdma_event *event, const struct completion_facts *facts)
{
	/* A NIC's packets go unanswered. rxe fails as it builds one, with a status that varies by
	 * kernel. */
	bool follows = facts->status == IBV_WC_RETRY_EXC_ERR ||
		       (facts->is_rxe && (facts->status == IBV_WC_LOC_QP_OP_ERR ||
					  facts->status == IBV_WC_LOC_PROT_ERR ||
					  facts->status == IBV_WC_WR_FLUSH_ERR));

	if (!facts->gid_lost || !follows)
		return false;
	rdma_event_hint(
		event,
		"this QP's GID %s was removed from its port while it was connected; the QP has to be connected anew, even if the address is back",
		event->qp.local.gid);
	return true;
}

void hint_completion(struct rdma_event *event, const struct completion_facts *facts)
{
	struct causes causes = { .event = event };
	char peer[ENDPOINT_NAME_SIZE];
	uint32_t status = facts->status;

	if (status >= ARRAY_SIZE(statuses) || !statuses[status].text)
		return;
	event->has_own_cause = hint_lost_gid(event, facts) || hint_as_responder(event, facts);
	if (event->has_own_cause)
		return;
	name_endpoint(peer, &event->qp.peer);
	if (statuses[status].by_peer)
		rdma_event_hint(event, "the peer %s%s", peer, peer[0] ? " " : "");
	rdma_event_hint(event, "%s", statuses[status].text);
	if (status == IBV_WC_REM_INV_REQ_ERR)
		add_invalid_request(&causes, facts);
	else if (status == IBV_WC_LOC_LEN_ERR)
		add_wrong_length(&causes, facts);
	else if (status == IBV_WC_RETRY_EXC_ERR)
		add_no_answer(&causes, facts);
	if (status == IBV_WC_REM_INV_REQ_ERR && facts->is_rxe && !facts->posts_known)
		rdma_event_hint(event, "; on rxe the end that refuses a send gets this status too");
	else if (status == IBV_WC_LOC_QP_OP_ERR && facts->is_rxe)
		rdma_event_hint(event, "; on rxe a receive that is too short gets this status too");
}
