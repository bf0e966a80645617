// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The causes of a hang that show in a process or a QP itself. Where a job has one, a rank that
 * merely sends nothing is not blamed, since it may lack credit or data because of that fault.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/mismatch.h"
#include "model/names.h"
#include "model/why/rules.h"
#include "util/text.h"

#define PSN_SPAN (1 << 24)
/* More clear-to-send messages than this are never outstanding. */
#define MAX_LOST_PACKETS 256

struct inquiry {
	struct diagnosis *diagnosis;
	struct job *job;
	bool has_stuck_wait;
	bool is_hung;
	size_t first_suspect;
	struct end **lossy; /* those whose packets do not reach a peer that is there */
	size_t lossy_count;
};

static bool has_timed_out(const struct end *end)
{
	return end->now->error && !strcmp(end->now->error, "RETRY_EXC_ERR");
}

static bool has_lasted(const struct pending *pending)
{
	return pending->count > 0 && pending->stuck_seconds >= MIN_HANG_SECONDS;
}

static bool starves_for(const struct process *process, const struct process *sender)
{
	FOR_EACH_OWN_END(end, process)
		if (end->peer && end->peer->process == sender && end_starves(end))
			return true;
	return false;
}

/* Clear-to-send messages ask for no CQE, so only the two ends' PSNs show that some were lost. */
static int64_t lost_packets(const struct end *end)
{
	int64_t ahead;

	if (end->now->role != NCCL_RECEIVER || !end->peer || end->now->sq_psn == UNKNOWN ||
	    end->peer->now->rq_psn == UNKNOWN || end->activity.wrs > 0)
		return 0;
	ahead = (end->now->sq_psn - end->peer->now->rq_psn) & (PSN_SPAN - 1);
	return ahead && ahead <= MAX_LOST_PACKETS && starves_for(end->process, end->peer->process) ?
		       ahead :
		       0;
}

static bool is_unanswered(const struct end *end)
{
	return end_is_stuck(end, &end->now->in_flight) || lost_packets(end) ||
	       (has_timed_out(end) && !end->process->has_just_moved);
}

/* Whether the peers that it is connected to, or else the rest of its job, have come to a halt. */
static bool has_halted_others(const struct inquiry *inquiry, const struct process *process)
{
	bool has_peers = false;

	FOR_EACH_OWN_END(end, process) {
		if (end->peer && end->peer->process->moves_data)
			return inquiry->has_stuck_wait;
		has_peers |= end->peer != NULL;
	}
	return inquiry->has_stuck_wait || has_peers || !inquiry->job->moves_data;
}

static void add_waiter(char evidence[EVIDENCE_SIZE], const struct process *process)
{
	FOR_EACH_OWN_END(end, process) {
		const struct end *peer = end->peer;

		if (!peer || peer->process == process || !end_starves(peer))
			continue;
		text_append(evidence, EVIDENCE_SIZE, ", and %s has waited %s for its data",
			    LABEL(peer), DURATION(peer->now->credits.stuck_seconds));
		return;
	}
}

static bool is_stopped(const struct process *process)
{
	FOR_EACH_OWN_END(end, process)
		if (!end->now->is_stopped || end->activity.wrs > 0 ||
		    !end_whole_watch(end, end->history->until - end->history->running_at))
			return false;
	return true;
}

/* Returns false if the whole job is, as when its scheduler has suspended it. */
static bool blame_stopped(struct inquiry *inquiry)
{
	const struct job *job = inquiry->job;
	bool has_others = job->has_unseen_peers;

	FOR_EACH_PROCESS(process, job)
		has_others |= !is_stopped(process);
	if (!has_others) {
		findings_note(inquiry->diagnosis, "%s is stopped, and so is every peer of it.",
			      LABEL(job->ends[0]));
		return false;
	}
	FOR_EACH_PROCESS(process, job) {
		if (!is_stopped(process) || !has_halted_others(inquiry, process))
			continue;
		process->is_named = true;
		add_waiter(findings_blame(inquiry->diagnosis, CAUSE_STOPPED, process->owner,
					  "It was stopped or frozen for the whole watch")
				   ->evidence,
			   process);
	}
	return true;
}

/* Of other protocols than NCCL's, only a message that has arrived can be waited on. */
static const struct end *find_unpolled(const struct inquiry *inquiry, const struct process *process)
{
	if (process->has_failed_qp || process->moves_data)
		return NULL;
	FOR_EACH_OWN_END(end, process)
		if (end_is_stuck(end, &end->now->unpolled) &&
		    (end->now->role ?
			     inquiry->has_stuck_wait :
			     end->now->has_unpolled_receives && end->peer_state != PEER_GONE))
			return end;
	return NULL;
}

/* If most ranks have messages unpolled and none is seen to wait, they are all computing. */
static void blame_unpolled(struct inquiry *inquiry)
{
	const struct job *job = inquiry->job;
	size_t count = 0;

	FOR_EACH_PROCESS(process, job)
		count += find_unpolled(inquiry, process) != NULL;
	if (!inquiry->has_stuck_wait && 2 * count > job->process_count)
		return;
	FOR_EACH_PROCESS(process, job) {
		const struct end *end = process->is_named ? NULL : find_unpolled(inquiry, process);

		if (!end || !has_halted_others(inquiry, process))
			continue;
		process->is_named = true;
		add_waiter(findings_blame(inquiry->diagnosis, CAUSE_NOT_POLLING, process->owner,
					  "It has left %" PRId64 " CQE%s of QP %" PRId64
					  "'s CQ unpolled for %s",
					  end->now->unpolled.count,
					  end->now->unpolled.count == 1 ? "" : "s",
					  end->now->qp.local.qpn,
					  DURATION(end->now->unpolled.stuck_seconds))
				   ->evidence,
			   process);
	}
}

static bool is_blamed(const struct inquiry *inquiry, const struct owner_identity *owner)
{
	const struct diagnosis *diagnosis = inquiry->diagnosis;

	for (size_t i = inquiry->first_suspect; i < diagnosis->suspect_count; i++) {
		const struct owner_identity *other = &diagnosis->suspects[i].party.owner;

		if (other->host == owner->host && other->pid == owner->pid)
			return true;
	}
	return false;
}

static const char *peer_host(const struct end *end)
{
	if (end->ghost)
		return end->ghost->owner.host;
	return end->now->peer_is_gone ? end->now->owner.host : end->now->qp.peer_host;
}

/* A connection that has never been used has no role, but the job may lack a rank at its end. */
static bool is_to_rank(const struct job *job, const struct end *end)
{
	if (end->ghost)
		return end->now->role || end->ghost->owner.rank != UNKNOWN;
	return end->now->role || gone_rank(job, peer_host(end)) != UNKNOWN;
}

/* The ranks of its peer's host may wait for the one that has gone, where that cannot be seen. */
static bool misses_peer(const struct inquiry *inquiry, const struct end *end)
{
	return end->peer_state == PEER_GONE &&
	       (has_lasted(&end->now->credits) || has_lasted(&end->now->in_flight) ||
		is_unanswered(end) || (inquiry->has_stuck_wait && is_to_rank(inquiry->job, end)));
}

static bool has_connections(const struct job *job, const struct owner_identity *owner)
{
	FOR_EACH_PROCESS(process, job)
		if (process->owner->host == owner->host &&
		    !owner_identity_compare(process->owner, owner))
			return true;
	return false;
}

static void blame_gone(struct inquiry *inquiry)
{
	struct diagnosis *diagnosis = inquiry->diagnosis;
	size_t before = diagnosis->suspect_count;
	bool is_rank = false;

	FOR_EACH_END(end, inquiry->job) {
		struct owner_identity owner = findings_host_of(end->process->owner);
		char address[ENDPOINT_NAME_SIZE];

		if (!misses_peer(inquiry, end))
			continue;
		owner.host = peer_host(end);
		if (end->ghost)
			owner = end->ghost->owner;
		is_rank |= !end->ghost && is_to_rank(inquiry->job, end);
		if (!is_blamed(inquiry, &owner))
			findings_blame(diagnosis, CAUSE_GONE, &owner,
				       "QP %" PRId64
				       " of %s is connected to %s, which no longer exists",
				       end->now->qp.local.qpn, LABEL(end),
				       name_endpoint(address, &end->now->qp.peer))
				->lives_on = end->ghost && has_connections(inquiry->job, &owner);
	}
	if (is_rank && diagnosis->suspect_count == before + 1) {
		struct suspect *suspect = &diagnosis->suspects[before];

		suspect->party.owner.rank = gone_rank(inquiry->job, suspect->party.owner.host);
		if (suspect->party.owner.rank != UNKNOWN)
			text_append(suspect->evidence, EVIDENCE_SIZE,
				    ", and this is the rank that is missing there");
	}
}

static void blame_failed(struct inquiry *inquiry, const struct end *end)
{
	if (end->process->is_named)
		return;
	end->process->is_named = true;
	findings_blame(inquiry->diagnosis, CAUSE_FAILED, end->process->owner,
		       "Its QP %" PRId64 " on %s has failed%s%s", end->now->qp.local.qpn,
		       end->now->qp.device,
		       end->now->error ? " with " : ", and is in the ERR state",
		       end->now->error ?: "");
}

static struct qp_end attributes_of_end(const struct end *end)
{
	const struct connection *now = end->now;

	return (struct qp_end){ now->owner.pid, now->qp.local, now->qp.peer, STAGE_CONNECTED,
				end->history->attributes };
}

/* Returns false unless the QP has failed, and a mismatch with its peer explains that. */
static bool blame_mismatch(struct inquiry *inquiry, const struct end *end)
{
	char causes[EVENT_HINT_SIZE];
	struct qp_end own, other;

	if (!end->now->error || !end->peer || end->process->has_just_moved)
		return false;
	own = attributes_of_end(end);
	other = attributes_of_end(end->peer);
	if (!mismatch_describe(causes, end->now->error, &own, &other))
		return false;
	if (!end->process->is_named)
		findings_blame(inquiry->diagnosis, CAUSE_FAILED, end->process->owner,
			       "Its QP %" PRId64
			       " on %s has failed with %s, and does not match that of %s: %s",
			       end->now->qp.local.qpn, end->now->qp.device, end->now->error,
			       LABEL(end->peer), causes);
	end->process->is_named = true;
	return true;
}

/* A message that finds no receive is retried, perhaps for ever. NCCL's credits rule that out. */
static bool may_lack_receive(const struct end *end)
{
	return end->now->needs_receive && !end->now->role && !has_timed_out(end) &&
	       end->peer->now->receives <= 0;
}

static void explain_missing_receive(struct inquiry *inquiry, const struct end *end)
{
	struct process *receiver = end->peer->process;

	if (receiver->is_named)
		return;
	if (end->peer->now->receives == UNKNOWN) {
		findings_note(
			inquiry->diagnosis,
			"The sends of %s to %s do not complete. Either the path is broken, or the receiver's SRQ is empty; `rdmasnoop ports -a` has out_of_buffer and rnr_nak_retry_err for that.",
			LABEL(end), LABEL(end->peer));
		return;
	}
	receiver->is_named = true;
	findings_blame(inquiry->diagnosis, CAUSE_NOT_POLLING, receiver->owner,
		       "Its QP %" PRId64 " has no receive posted, and %s has been retrying for %s",
		       end->peer->now->qp.local.qpn, LABEL(end),
		       DURATION(end->now->in_flight.stuck_seconds));
}

static void follow_unanswered(struct inquiry *inquiry, struct end *end)
{
	const struct end *peer = end->peer;

	inquiry->is_hung = true;
	if (peer && end_is_in_state(peer, "ERR") && !has_timed_out(peer)) {
		blame_failed(inquiry, peer);
	} else if (port_is_down(end->port) || (peer && !may_lack_receive(end))) {
		inquiry->lossy =
			must_grow(inquiry->lossy, inquiry->lossy_count, sizeof(struct end *));
		inquiry->lossy[inquiry->lossy_count++] = end;
	} else if (peer) {
		explain_missing_receive(inquiry, end);
	} else if (end->peer_state != PEER_GONE) {
		findings_look_at(inquiry->diagnosis, end);
		findings_note(
			inquiry->diagnosis,
			"Some WRs are not acknowledged by peers that were not seen. Either the path is broken, or those peers have gone or post no receives.");
	}
}

static void describe_loss(char evidence[EVIDENCE_SIZE], const struct end *end)
{
	const struct connection *now = end->now;
	char peer[OWNER_LABEL_SIZE];

	peer_label(peer, end);
	if (has_timed_out(end))
		text_append(evidence, EVIDENCE_SIZE,
			    "QP %" PRId64 " of %s got no answer from %s, and failed with %s",
			    now->qp.local.qpn, LABEL(end), peer, now->error);
	else if (end_is_stuck(end, &now->in_flight))
		text_append(evidence, EVIDENCE_SIZE,
			    "%" PRId64 " WR%s from %s to %s went unacknowledged for %s",
			    now->in_flight.count, now->in_flight.count == 1 ? "" : "s", LABEL(end),
			    peer, DURATION(now->in_flight.stuck_seconds));
	else
		text_append(evidence, EVIDENCE_SIZE,
			    "By their PSNs, the last %" PRId64
			    " clear-to-send messages from %s never reached %s",
			    lost_packets(end), LABEL(end), peer);
}

bool judge_faults(struct diagnosis *diagnosis, struct job *job)
{
	struct inquiry inquiry = { diagnosis, job, .first_suspect = diagnosis->suspect_count };

	FOR_EACH_END(end, job)
		inquiry.has_stuck_wait |= end_starves(end) || is_unanswered(end);
	if (!blame_stopped(&inquiry))
		return false;
	blame_unpolled(&inquiry);
	blame_gone(&inquiry);
	FOR_EACH_END(end, job) {
		if (blame_mismatch(&inquiry, end))
			continue;
		if (is_unanswered(end))
			follow_unanswered(&inquiry, end);
		else if (end->now->error && !end->process->has_just_moved)
			blame_failed(&inquiry, end);
	}
	paths_blame(diagnosis, inquiry.lossy, inquiry.lossy_count, describe_loss);
	free(inquiry.lossy);
	return inquiry.is_hung || diagnosis->suspect_count > inquiry.first_suspect;
}
