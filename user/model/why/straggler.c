// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A rank is at fault for the time in which it owes data and does not itself wait. That is at least
 * the share of the time in which a receiver waits for it, less the share in which it waits. Each
 * share is of one host's own watch.
 */
#include <math.h>
#include <sys/param.h>

#include "model/why/rules.h"

/* Of the watch. Ordinary jitter between ranks stays well below the first. */
#define MIN_FAULT 0.2
#define MIN_REPEATED_FAULT 0.1
#define MIN_SINGLE_FAULT 0.4

struct debt {
	const struct end *creditor;
	double share;	/* in which that one waits */
	double waiting; /* in which the debtor does */
	bool recurs;
};

/* Over a part of the watch, which runs from 0 to 1. */
static double waiting_share(const struct process *process, double from, double to)
{
	double share = 0;

	FOR_EACH_OWN_END(end, process)
		share += history_activity(end->history, from, to).waiting_seconds / end->seconds;
	return share / (to - from);
}

static double most_waiting(struct process *const *processes, size_t count, double from, double to)
{
	double most = 0;

	for (size_t i = 0; i < count; i++) {
		double share = waiting_share(processes[i], from, to);

		most = MAX(most, share);
	}
	return most;
}

static double credit_share(const struct end *end, double from, double to)
{
	return history_activity(end->history, from, to).credit_seconds / end->seconds / (to - from);
}

/* One long wait is no pattern. Nor is a phase of the job that only one host's watch caught. */
static bool recurs(const struct debt *debt, struct process *const *processes, size_t count)
{
	const struct end *creditor = debt->creditor;
	double longest = creditor->activity.longest_credit_seconds / creditor->seconds;

	for (int half = 0; half < 2; half++) {
		double from = half / 2.0, to = from + 0.5;

		if (credit_share(creditor, from, to) - most_waiting(processes, count, from, to) <
			    MIN_REPEATED_FAULT ||
		    history_activity(creditor->peer->history, from, to).wrs <= 0)
			return false;
	}
	return debt->share - longest - debt->waiting >= MIN_REPEATED_FAULT &&
	       debt->share - debt->waiting >=
		       hypot(end_sampling_error(creditor, debt->share),
			     end_sampling_error(creditor->peer, debt->waiting));
}

/* A receive on another communicator can be posted long before its message is due. */
static bool is_in_use(const struct end *receiver)
{
	return receiver->history->data_at > receiver->history->until - receiver->seconds ||
	       !receiver->process->moves_nccl_data;
}

/* What the node owes, less what these of its processes wait. It has no creditor if that is little.
 */
static struct debt debt_of(const struct node *node, struct process *const *processes, size_t count)
{
	struct debt debt = { .waiting = most_waiting(processes, count, 0, 1) };

	FOR_EACH_END(end, node) {
		const struct end *peer = end->peer;

		if (end_hides_credits(end))
			return (struct debt){};
		if (peer && peer->process->node != node && is_in_use(peer) &&
		    peer->activity.credit_seconds / peer->seconds > debt.share) {
			debt.creditor = peer;
			debt.share = peer->activity.credit_seconds / peer->seconds;
		}
	}
	if (!debt.creditor || debt.share - debt.waiting < MIN_FAULT)
		return (struct debt){};
	debt.recurs = recurs(&debt, processes, count);
	return debt;
}

static bool waits_for_other(const struct node *node, const struct node *besides)
{
	FOR_EACH_END(end, node)
		if (end->peer && end->peer->process->node != besides &&
		    end->activity.credit_seconds >= MIN_FAULT * end->seconds)
			return true;
	return false;
}

/*
 * In a tree, a rank that has entered waits for the result from its parent. So if nobody on a host
 * waits, the late rank is the one that has that connection, unless the host is the root. The root's
 * child waits for nobody else.
 */
static bool hangs_from_tree(const struct node *node)
{
	FOR_EACH_END(end, node)
		if (!node->job->is_ring && end->peer &&
		    end->peer->activity.credit_seconds >= MIN_FAULT * end->peer->seconds &&
		    waits_for_other(end->peer->process->node, node))
			return true;
	return false;
}

static bool is_at_rest(const struct node *node, double time)
{
	FOR_EACH_END(end, node) {
		const struct step *step = history_step_at(end->history, time);

		if (step && step->credits > 0)
			return false;
	}
	return true;
}

/*
 * The rank that is behind at the ends of intervals. A node at rest is either between collectives or
 * waiting for its late rank, so those moments are the surest.
 */
static const struct process *find_late_rank(const struct node *node, const struct history *busy,
					    bool only_at_rest)
{
	bool is_among_receivers = only_at_rest && hangs_from_tree(node);
	const struct process *late = NULL;
	bool is_always_behind = true;
	size_t sightings = 0;

	FOR_EACH_END(end, node)
		if (end->history->file != busy->file)
			return NULL;
	if (is_among_receivers && node->process_count == 1)
		return node->processes[0];
	for (const struct step *step = busy->steps; step < busy->steps + busy->step_count; step++) {
		const struct process *found =
			!only_at_rest || is_at_rest(node, step->end) ?
				credits_laggard(node, step->end, is_among_receivers) :
				NULL;

		if (found && late && found != late)
			return NULL;
		late = found ?: late;
		sightings += found != NULL;
		is_always_behind &= found || (only_at_rest && !is_at_rest(node, step->end));
	}
	/* While messages flow, any rank can be behind for a moment. */
	if (!only_at_rest && (double)sightings < MAX(2, MIN_FAULT * (double)busy->step_count))
		return NULL;
	/* The root of earlier broadcasts has received less for good, and that is usually rank 0. */
	return late && is_always_behind && !late->owner->rank && node->job->is_ring ? NULL : late;
}

/* In an all-to-all, the other ranks of a late one's host send on time. */
static const struct process *find_sole_debtor(const struct node *node)
{
	const struct process *debtor = NULL;

	FOR_EACH_PROCESS(process, node) {
		bool sends = false, owes = false;

		FOR_EACH_OWN_END(end, process) {
			sends |= end->now->role == NCCL_SENDER && end->activity.wrs > 0;
			owes |= end->peer && end->peer->activity.credit_seconds >=
						     MIN_FAULT * end->peer->seconds;
		}
		if (!sends || (owes && debtor))
			return NULL;
		debtor = owes ? process : debtor;
	}
	return node->may_hide_ranks || node->job->is_ring ? NULL : debtor;
}

static void blame(struct diagnosis *diagnosis, const struct owner_identity *owner,
		  const struct debt *debt, bool is_of_host, const char *more)
{
	findings_raise(diagnosis, VERDICT_STRAGGLER);
	findings_blame(diagnosis, CAUSE_SLOW, owner,
		       "For about %.0f%% of the time %s waited for %s data, while %s %.0f%%%s",
		       100 * debt->share, LABEL(debt->creditor), is_of_host ? "this host's" : "its",
		       is_of_host ? "no rank there waited for more than" : "it waited for only",
		       100 * debt->waiting, more);
}

static bool receives_data(const struct process *process)
{
	FOR_EACH_OWN_END(end, process)
		if (end->now->role == NCCL_RECEIVER && end->history->data_at)
			return true;
	return false;
}

static void blame_node(struct diagnosis *diagnosis, const struct node *node,
		       const struct debt *debt)
{
	bool is_shared = node->process_count > 1 || node->may_hide_ranks;
	const struct process *late =
		is_shared ? find_late_rank(node, debt->creditor->peer->history, true) : NULL;
	const struct process *debtor = is_shared ? find_sole_debtor(node) : NULL;
	struct owner_identity host = findings_host_of(node->processes[0]->owner);

	if (late)
		blame(diagnosis, late->owner, debt, true,
		      ". Of those ranks, it is the last to give credits");
	else if (debtor)
		blame(diagnosis, debtor->owner, debt, true,
		      ". Of those ranks, it alone is waited for");
	else if (is_shared)
		blame(diagnosis, &host, debt, true,
		      ". They can wait for each other unseen, so which one is late cannot be told");
	else
		blame(diagnosis, node->processes[0]->owner, debt, false, "");
}

/*
 * In a tree or a short ring, the other ranks of a late one's host wait too, so the host seems to be
 * no root. The late rank is the one that waits little, and is behind in giving credits.
 */
static bool blame_within_node(struct diagnosis *diagnosis, const struct job *job)
{
	const struct process *chosen = NULL;
	size_t debtors = 0, laggards = 0;
	struct debt chosen_debt = {};

	FOR_EACH_PROCESS(process, job) {
		struct debt debt = debt_of(process->node, &process, 1);
		bool lags;

		if (!debt.recurs || !receives_data(process))
			continue;
		lags = find_late_rank(process->node, debt.creditor->peer->history, false) ==
		       process;
		debtors++;
		laggards += lags;
		if (lags || !chosen) {
			chosen = process;
			chosen_debt = debt;
		}
	}
	if (laggards == 1 || (debtors == 1 && job->is_ring && !chosen->node->may_hide_ranks)) {
		blame(diagnosis, chosen->owner, &chosen_debt, false,
		      ". The other ranks of its host wait too");
		return true;
	}
	return false;
}

/* Returns whether it waits in a way that may or may not be a fault, and then says so. */
static bool explain_doubt(struct diagnosis *diagnosis, const struct end *end)
{
	const struct connection *now = end->now;
	double stuck =
		MAX(is_in_use(end) ? now->credits.stuck_seconds : 0, now->in_flight.stuck_seconds);

	if (end->peer_state == PEER_UNSEEN && now->role &&
	    end->activity.credit_seconds + end->activity.flight_seconds >=
		    MIN_FAULT * end->seconds) {
		findings_look_at(diagnosis, end);
		findings_note(
			diagnosis,
			"Ranks wait much of the time for peers that were not seen. Whether those are late, or wait as much themselves, shows only on their hosts.");
		return true;
	}
	if (stuck < MAX(MIN_HANG_SECONDS, MIN_SINGLE_FAULT * end->seconds))
		return false;
	findings_note(
		diagnosis,
		"Some ranks began to wait during the watch, and still do. Watch again, to see whether the job has hung.");
	return true;
}

static bool all_wait(const struct job *job)
{
	for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++)
		if (most_waiting(node->processes, node->process_count, 0, 1) < 1 - MIN_FAULT)
			return false;
	return job->node_count > 1;
}

bool judge_stragglers(struct diagnosis *diagnosis, struct job *job)
{
	bool has_found = false, is_in_doubt = false;
	struct debt single = {};

	for (struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
		struct debt debt = debt_of(node, node->processes, node->process_count);

		if (debt.recurs)
			blame_node(diagnosis, node, &debt);
		else if (debt.creditor && debt.creditor->activity.longest_credit_seconds >=
						  MIN_SINGLE_FAULT * debt.creditor->seconds)
			single = debt;
		has_found |= debt.recurs;
	}
	if (has_found || blame_within_node(diagnosis, job))
		return true;
	FOR_EACH_END(end, job)
		is_in_doubt |= explain_doubt(diagnosis, end);
	if (single.creditor)
		findings_note(
			diagnosis,
			"Once, %s waited %s for %s. That is too seldom to call it slow; watch for longer, or give --duration with a longer recording.",
			LABEL(single.creditor),
			DURATION(single.creditor->activity.longest_credit_seconds),
			LABEL(single.creditor->peer));
	if (all_wait(job))
		findings_note(
			diagnosis,
			"Every host waits nearly all the time, as when credits are given ahead of the GPUs. A slow rank may not stand out then.");
	if (is_in_doubt || single.creditor)
		findings_raise(diagnosis, VERDICT_UNKNOWN);
	return is_in_doubt || single.creditor;
}
