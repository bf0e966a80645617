// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Judges each job, lists the waits, and says what could not be seen. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/why/rules.h"

/* Shorter waits than this share of the watch are within the noise of sampling. */
#define MIN_LISTED_SHARE 0.01

static const struct owner_identity *peer_owner(const struct end *end)
{
	if (end->peer)
		return end->peer->process->owner;
	return end->ghost ? &end->ghost->owner : NULL;
}

static void add_wait(struct diagnosis *diagnosis, const struct end *end, enum awaited awaited)
{
	bool is_data = awaited == AWAITS_DATA;
	struct wait wait = {
		end->process->owner,
		peer_owner(end),
		end->now->qp.peer,
		awaited,
		is_data ? end->activity.credit_seconds : end->activity.flight_seconds,
		is_data ? end_starves(end) : end_is_stuck(end, &end->now->in_flight),
	};

	if (!wait.is_stuck && wait.seconds < MIN_LISTED_SHARE * end->seconds)
		return;
	wait.address.qpn = UNKNOWN;
	diagnosis->waits = must_grow(diagnosis->waits, diagnosis->wait_count, sizeof(wait));
	diagnosis->waits[diagnosis->wait_count++] = wait;
}

static int compare_optional(const struct owner_identity *a, const struct owner_identity *b)
{
	if (!a || !b)
		return COMPARE(!a, !b);
	return COMPARE(a->rank, b->rank)	?:
		       strcmp(a->host, b->host) ?:
						  owner_identity_compare(a, b);
}

static int compare_edges(const void *first, const void *second)
{
	const struct wait *a = first, *b = second;

	return compare_optional(a->from, b->from)      ?:
		       compare_optional(a->to, b->to)  ?:
		       COMPARE(a->awaited, b->awaited) ?:
		       a->to			       ? 0 :
							 endpoint_compare(&a->address, &b->address);
}

static int compare_waits(const void *first, const void *second)
{
	const struct wait *a = first, *b = second;

	return compare_edges(a, b)			 ?:
		       COMPARE(b->is_stuck, a->is_stuck) ?:
							   COMPARE(b->seconds, a->seconds);
}

static int compare_addresses(const void *a, const void *b)
{
	return endpoint_compare(a, b);
}

/* Sorts the items, keeps the first of those that `same` finds equal, and returns how many. */
static size_t sort_unique(void *items, size_t count, size_t size, comparison_fn_t order,
			  comparison_fn_t same)
{
	char *bytes = items;
	size_t kept = 1;

	if (!count)
		return 0;
	qsort(items, count, size, order);
	for (size_t i = 1; i < count; i++)
		if (same(bytes + (kept - 1) * size, bytes + i * size))
			memmove(bytes + kept++ * size, bytes + i * size, size);
	return kept;
}

static void drop_repeats(struct diagnosis *diagnosis)
{
	diagnosis->wait_count = sort_unique(diagnosis->waits, diagnosis->wait_count,
					    sizeof(struct wait), compare_waits, compare_edges);
	diagnosis->address_count =
		sort_unique(diagnosis->addresses, diagnosis->address_count, sizeof(struct endpoint),
			    compare_addresses, compare_addresses);
}

/* For a job in which nothing wrong was found. */
static void explain_gaps(struct diagnosis *diagnosis, const struct job *job)
{
	bool has_roles = false;

	FOR_EACH_END(end, job) {
		has_roles |= end->now->role != NCCL_NONE;
		if (end->history->moved_at > end->history->until - end->seconds)
			findings_raise(diagnosis, VERDICT_HEALTHY);
		if (end->process->is_blind || end_hides_credits(end)) {
			findings_raise(diagnosis, VERDICT_UNKNOWN);
			findings_note(
				diagnosis,
				end->process->is_blind ?
					"The queues of some processes cannot be read; `rdmasnoop doctor -p PID` says why." :
					"The credits of some ranks cannot be counted, as when they post receives in advance on merged NICs. NCCL_IB_MERGE_NICS=0 avoids that.");
		}
	}
	if (!has_roles && job->processes[job->process_count - 1]->owner->rank != UNKNOWN)
		findings_note(
			diagnosis,
			"Only NCCL's protocol shows a rank waiting for a message. In other jobs, such as MPI's, a rank is named only if it is stopped, has failed or leaves its messages unpolled.");
	if (has_roles && job->has_unseen_peers)
		findings_note(
			diagnosis,
			"Some of the job's peers were not seen, and one of them may be waiting for a rank that was. Record every host to judge the whole job.");
}

static void judge_job(struct diagnosis *diagnosis, struct job *job)
{
	diagnosis->process_count += job->process_count;
	FOR_EACH_END(end, job) {
		add_wait(diagnosis, end, AWAITS_DATA);
		add_wait(diagnosis, end, AWAITS_ACK);
	}
	if (judge_faults(diagnosis, job) || judge_starvation(diagnosis, job))
		findings_raise(diagnosis, VERDICT_HUNG);
	else if (!judge_slow_paths(diagnosis, job) && !judge_stragglers(diagnosis, job))
		explain_gaps(diagnosis, job);
}

static void judge_files(struct diagnosis *diagnosis, const struct cluster *cluster,
			const struct watch *watch)
{
	for (size_t i = 0; i < watch->file_count; i++) {
		const struct watched_file *file = watch->files[i];

		if (!cluster_uses(cluster, file))
			continue;
		diagnosis->seconds = MAX(diagnosis->seconds, MIN(file->seconds, watch->seconds));
		if (file->moved_at > MAX(file->seconds - watch->seconds, 0))
			findings_raise(diagnosis, VERDICT_HEALTHY);
		if (file->has_unlisted_queues && diagnosis->verdict < VERDICT_STRAGGLER) {
			findings_raise(diagnosis, VERDICT_UNKNOWN);
			findings_note(
				diagnosis,
				"Some processes have queues that cannot be listed; `rdmasnoop doctor -p PID` says why.");
		}
	}
}

static void explain_files(struct diagnosis *diagnosis, const struct cluster *cluster)
{
	if (cluster->old_files || cluster->damaged_files || !cluster->hosts.count)
		findings_raise(diagnosis, VERDICT_UNKNOWN);
	if (cluster->old_files)
		findings_note(
			diagnosis,
			"%zu of the recordings came from a release that did not record who waits for whom. Record again with this one.",
			cluster->old_files);
	if (cluster->damaged_files)
		findings_note(
			diagnosis,
			"%zu of the recordings had damaged lines, and could not be judged. Take other copies, or record again.",
			cluster->damaged_files);
	if (!cluster->hosts.count && !diagnosis->note_count)
		findings_note(diagnosis,
			      "No interval was recorded. Record again, with --duration 5.");
	if (cluster->outdated_files)
		findings_note(
			diagnosis,
			"%zu of the recordings ended over a minute before another of the same host, and were left out.",
			cluster->outdated_files);
	if (cluster->has_ended)
		findings_note(diagnosis,
			      "Every connection had ended, so this judges their last seconds.");
}

void diagnose(struct diagnosis *diagnosis, struct watch *watch)
{
	struct cluster cluster;

	cluster_build(&cluster, watch);
	*diagnosis = (struct diagnosis){ .host_count = cluster.hosts.count };
	explain_files(diagnosis, &cluster);
	for (struct job *job = cluster.jobs; job < cluster.jobs + cluster.job_count; job++)
		if (job->is_selected)
			judge_job(diagnosis, job);
	if (cluster.job_count && !diagnosis->process_count) {
		findings_raise(diagnosis, VERDICT_UNKNOWN);
		findings_note(
			diagnosis,
			"No process with a connection matches the filters. Try without them.");
	}
	judge_files(diagnosis, &cluster, watch);
	if (cluster.hosts.count && diagnosis->seconds < MIN_HANG_SECONDS) {
		findings_raise(diagnosis, VERDICT_UNKNOWN);
		findings_note(diagnosis, "It takes a watch of a second or more to tell a hang.");
	}
	drop_repeats(diagnosis);
	for (size_t i = 0; i < diagnosis->suspect_count; i++)
		diagnosis->suspects[i].has_ended = cluster.has_ended;
	cluster_clear(&cluster);
}
