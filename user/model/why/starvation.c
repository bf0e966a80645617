// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Follows unused credits from node to node, to where the waits end: at a node that waits for
 * nobody, at a peer that was not seen, or in a cycle.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "model/why/rules.h"

/* A few ranks' buffers, of 8 messages each. */
#define MAX_BUFFERED 32

enum mark {
	MARK_ORDERED = 1 << 0,
	MARK_EXPLAINED = 1 << 1,
	MARK_IN_SINK = 1 << 2,
};

/* Marks and lists the unmarked nodes that `start` waits for, or else that wait for it. */
static size_t reach(struct node **found, struct node *start, enum mark mark, bool is_forward)
{
	size_t count = 0;

	start->marks |= mark;
	found[count++] = start;
	for (size_t i = 0; i < count; i++) {
		FOR_EACH_END(end, found[i]) {
			struct node *next = end->peer ? end->peer->process->node : NULL;

			if (next && !(next->marks & mark) &&
			    end_starves(is_forward ? end : end->peer)) {
				next->marks |= mark;
				found[count++] = next;
			}
		}
	}
	return count;
}

static bool is_starving(const struct node *node)
{
	FOR_EACH_END(end, node)
		if (end_starves(end))
			return true;
	return false;
}

/* Returns whether some of its waits cannot be followed, and then says so. */
static bool explain_hidden_waits(struct diagnosis *diagnosis, const struct node *node)
{
	bool has_any = false, starves = is_starving(node);

	FOR_EACH_END(end, node) {
		if (end_starves(end) && !end->peer) {
			findings_look_at(diagnosis, end);
			has_any = true;
		} else if (!starves &&
			   (end->now->credits.count > 0 || end->now->in_flight.count > 0 ||
			    end->process->moves_nccl_data)) {
			findings_note(
				diagnosis,
				"The waits lead to ranks that were still at work during the watch. Watch again.");
			return true;
		} else if (end->process->is_blind || end_hides_credits(end)) {
			findings_note(
				diagnosis,
				"The waits lead to %s, but its own cannot be seen; `rdmasnoop doctor -p PID` on %s may say why.",
				LABEL(end), end->process->owner->host);
			return true;
		}
	}
	return has_any;
}

/* A receiver that waits for the node, and whose credits are known to have arrived; else NULL. */
static const struct end *find_creditor(const struct node *node)
{
	FOR_EACH_END(end, node)
		if (end->peer && end_starves(end->peer) && end->history->known_rq_psn != UNKNOWN &&
		    end->history->known_rq_psn == end->peer->now->sq_psn)
			return end->peer;
	return NULL;
}

static bool is_awaited(const struct node *node)
{
	FOR_EACH_END(end, node)
		if (end->peer && end_starves(end->peer))
			return true;
	return false;
}

/*
 * A rank that sends the same data to two others stops when one of them gives no credit and its
 * buffer is full. That one then has a little less than the other, and waits for nobody.
 */
static const struct end *find_withholder(const struct end *creditor)
{
	FOR_EACH_OWN_END(end, creditor->peer->process) {
		const struct end *receiver = end->peer;
		int64_t behind;

		if (!receiver || receiver->now->role != NCCL_RECEIVER ||
		    receiver->now->credits.count || receiver->process == creditor->process ||
		    receiver->now->delivered == UNKNOWN || creditor->now->delivered == UNKNOWN)
			continue;
		behind = (creditor->now->delivered - receiver->now->delivered) & (MESSAGE_SPAN - 1);
		if (behind && behind <= MAX_BUFFERED && !is_starving(receiver->process->node))
			return receiver;
	}
	return NULL;
}

static void blame_laggard(struct diagnosis *diagnosis, const struct process *laggard,
			  const struct end *creditor)
{
	findings_blame(
		diagnosis, CAUSE_NOT_SENDING, laggard->owner,
		"For %s, %s has had credits out to its host, whose ranks can wait for each other unseen. Of those, it alone has given no credit for this collective",
		DURATION(creditor->now->credits.stuck_seconds), LABEL(creditor));
}

static void blame_root(struct diagnosis *diagnosis, const struct node *node)
{
	const struct end *creditor = find_creditor(node), *withholder;
	bool is_shared = node->process_count > 1 || node->may_hide_ranks;
	const struct process *laggard;
	const struct owner_identity *owner = node->processes[0]->owner;
	struct owner_identity host = findings_host_of(owner);

	if (!creditor) {
		findings_note(
			diagnosis,
			"The waits lead to %s, but the PSNs that would show whether their credits reached it were not read. Watch for longer.",
			LABEL(node->ends[0]));
	} else if (is_shared && credits_find_absent(node, &laggard) == 1) {
		blame_laggard(diagnosis, laggard, creditor);
	} else if ((withholder = find_withholder(creditor))) {
		findings_note(
			diagnosis,
			"The waits lead to %s, which may itself be waiting for credit from %s.",
			LABEL(creditor->peer), LABEL(withholder));
	} else if (is_shared) {
		findings_blame(
			diagnosis, CAUSE_NOT_SENDING, &host,
			"For %s, %s has had credits out to %s there, and no rank there waits on the network. They can wait for each other unseen, so which one is at fault cannot be told",
			DURATION(creditor->now->credits.stuck_seconds), LABEL(creditor),
			LABEL(creditor->peer));
	} else {
		findings_blame(
			diagnosis, CAUSE_NOT_SENDING, owner,
			"For %s, %s has had %" PRId64
			" credit%s out to it. It has posted nothing for them, and waits for nobody",
			DURATION(creditor->now->credits.stuck_seconds), LABEL(creditor),
			creditor->now->credits.count, creditor->now->credits.count == 1 ? "" : "s");
	}
}

/* The messages that it has received less those that it has sent, on the connections that wait; zero
 * if unknown. */
static int64_t surplus_of(const struct node *node)
{
	int64_t surplus = 0;

	FOR_EACH_END(end, node) {
		const struct end *receiver = end->now->role == NCCL_RECEIVER ? end : end->peer;

		if (!receiver || !end_starves(receiver))
			continue;
		if (receiver->now->delivered == UNKNOWN)
			return 0;
		surplus += receiver == end ? receiver->now->delivered : -receiver->now->delivered;
	}
	return (int16_t)surplus;
}

/*
 * In a ring whose every node waits, each has sent its own share and passed on all that came, but
 * for the one whose GPU has stalled. Earlier broadcasts make the others differ, and then nothing
 * follows.
 */
static const struct node *find_hoarder(struct node *const *nodes, size_t count)
{
	const struct node *hoarder = NULL;
	int64_t deficit = 0;

	for (size_t i = 0; i < count; i++) {
		int64_t surplus = surplus_of(nodes[i]);

		if (surplus > 0 && !hoarder)
			hoarder = nodes[i];
		else if (surplus < 0 && (!deficit || surplus == deficit))
			deficit = surplus;
		else
			return NULL;
	}
	return count > 2 ? hoarder : NULL;
}

static void blame_cycle(struct diagnosis *diagnosis, struct node *const *nodes, size_t count)
{
	const struct process *laggard = NULL;
	const struct node *hoarder;
	size_t laggards = 0;

	for (size_t i = 0; i < count; i++)
		laggards += credits_find_absent(nodes[i], &laggard);
	if (laggards == 1 && find_creditor(laggard->node)) {
		blame_laggard(diagnosis, laggard, find_creditor(laggard->node));
	} else if ((hoarder = find_hoarder(nodes, count))) {
		const struct owner_identity *owner = hoarder->processes[0]->owner;
		struct owner_identity host = findings_host_of(owner);

		findings_blame(
			diagnosis, CAUSE_NOT_SENDING,
			hoarder->process_count > 1 || hoarder->may_hide_ranks ? &host : owner,
			"The waits form a ring, in which it alone has received more than it has sent, by %" PRId64
			" messages. That is how a stalled GPU shows",
			surplus_of(hoarder));
	} else {
		findings_note(
			diagnosis,
			"The waits form a cycle through %s and %s, and nobody in it stands out: a deadlock, mismatched collectives, or a GPU that has stalled. Compare the ranks' stacks.",
			LABEL(nodes[0]->ends[0]), LABEL(nodes[count - 1]->ends[0]));
	}
}

static void judge_sink(struct diagnosis *diagnosis, struct node *const *nodes, size_t count)
{
	bool is_open = false;

	if (!is_awaited(nodes[0]) && !is_starving(nodes[0]))
		return;
	for (size_t i = 0; i < count; i++)
		is_open |= explain_hidden_waits(diagnosis, nodes[i]);
	if (is_open)
		return;
	if (is_starving(nodes[0]))
		blame_cycle(diagnosis, nodes, count);
	else
		blame_root(diagnosis, nodes[0]);
}

/*
 * If searches against the waits are started from each node that none has reached yet, the last to
 * be started is where waits end. So is the last that does not lead there, and so on.
 */
bool judge_starvation(struct diagnosis *diagnosis, struct job *job)
{
	struct node **starts = must_alloc(2 * job->node_count * sizeof(struct node *));
	struct node **found = starts + job->node_count;
	bool has_any = false;
	size_t count = 0;

	for (struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
		has_any |= is_starving(node);
		if (!(node->marks & MARK_ORDERED)) {
			starts[count++] = node;
			reach(found, node, MARK_ORDERED, false);
		}
	}
	while (count--) {
		if (starts[count]->marks & MARK_EXPLAINED)
			continue;
		reach(found, starts[count], MARK_EXPLAINED, false);
		judge_sink(diagnosis, found, reach(found, starts[count], MARK_IN_SINK, true));
	}
	free(starts);
	return has_any;
}
