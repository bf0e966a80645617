// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Sorts processes into jobs, and each job's into nodes. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/why/cluster.h"

static struct process *leader_of(struct process *process)
{
	while (process->leader) {
		process->leader = process->leader->leader ?: process->leader;
		process = process->leader;
	}
	return process;
}

/* The one that comes first leads, so it is met first. */
static void unite(struct process *a, struct process *b)
{
	a = leader_of(a);
	b = leader_of(b);
	if (a != b)
		MAX(a, b)->leader = MIN(a, b);
}

/* Where no scheduler says so, ranks of one program and one tenant on a host are of one job. */
static int compare_launches(const void *first, const void *second)
{
	const struct owner_identity *a = ((const struct process *)first)->owner;
	const struct owner_identity *b = ((const struct process *)second)->owner;

	if (a->tags.of[TAG_JOB_ID] || b->tags.of[TAG_JOB_ID])
		return tags_compare(&a->tags, &b->tags, TAG_JOB_ID) ?:
			       tags_compare(&a->tags, &b->tags, TAG_JOB_STEP);
	return strcmp(a->host, b->host)		?:
		       COMPARE(a->uid, b->uid)	?:
		       strcmp(a->comm, b->comm) ?:
						  tags_compare(&a->tags, &b->tags, TAG_CONTAINER_ID);
}

/* What is left of a job may be joined only by the host on which one of its ranks was. */
static int compare_losses(const void *first, const void *second)
{
	const struct connection *a = ((const struct end *)first)->now;
	const struct connection *b = ((const struct end *)second)->now;

	return strcmp(a->qp.peer_host ?: a->owner.host, b->qp.peer_host ?: b->owner.host) ?:
		       COMPARE(a->owner.uid, b->owner.uid)  ?:
		       strcmp(a->owner.comm, b->owner.comm) ?:
		       tags_compare(&a->owner.tags, &b->owner.tags, TAG_JOB_ID);
}

static void unite_all(struct cluster *cluster)
{
	struct index launches = { .compare = compare_launches },
		     losses = { .compare = compare_losses };

	for (struct end *end = cluster->ends; end < cluster->ends + cluster->end_count; end++) {
		struct end *other = end->peer;

		if (end->peer_state == PEER_GONE && end->now->owner.rank != UNKNOWN &&
		    !(other = index_find(&losses, end)))
			index_add(&losses, end);
		if (other)
			unite(end->process, other->process);
	}
	for (size_t i = 0; i < cluster->process_count; i++) {
		struct process *process = &cluster->processes[i], *other;

		if (process->owner->rank == UNKNOWN)
			continue;
		other = index_find(&launches, process);
		if (other)
			unite(process, other);
		else
			index_add(&launches, process);
	}
	index_forget(&launches);
	index_forget(&losses);
}

static void add_process(struct job *job, struct process *process)
{
	job->processes = must_grow(job->processes, job->process_count, sizeof(struct process *));
	job->processes[job->process_count++] = process;
	job->end_count += process->end_count;
	job->moves_data |= process->moves_data;
	FOR_EACH_OWN_END(end, process) {
		job->is_selected |= !end->now->is_left_out;
		job->has_unseen_peers |= end->peer_state == PEER_UNSEEN;
		job->has_local_connections |=
			end->now->role && end->peer && end->peer->process != process &&
			end->peer->process->owner->host == process->owner->host;
	}
}

static int compare_ranks(const void *first, const void *second)
{
	const struct process *a = *(struct process *const *)first;
	const struct process *b = *(struct process *const *)second;

	return COMPARE(a->owner->rank, b->owner->rank) ?: COMPARE(a, b);
}

bool job_has_rank(const struct job *job, int64_t rank)
{
	size_t low = 0, high = job->process_count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (job->processes[middle]->owner->rank < rank)
			low = middle + 1;
		else
			high = middle;
	}
	return low < job->process_count && job->processes[low]->owner->rank == rank;
}

/* Ranks that reach their neighbours on the host over RDMA have no hidden way to them. */
static bool share_node(const struct job *job, const struct process *a, const struct process *b)
{
	return !job->has_local_connections && a->owner->host == b->owner->host &&
	       a->owner->pid != UNKNOWN && b->owner->pid != UNKNOWN;
}

static int64_t find_world_size(const struct job *job)
{
	uint64_t size = job->processes[0]->owner->world_size;

	for (size_t i = 0; i < job->process_count; i++) {
		const struct owner_identity *owner = job->processes[i]->owner;

		if (owner->world_size != size || (uint64_t)owner->rank >= size ||
		    (i && owner->rank == job->processes[i - 1]->owner->rank))
			return 0;
	}
	return (int64_t)size;
}

/* Launchers number a host's ranks in a row, so a neighbour that is nowhere is probably here. */
static bool may_hide_ranks(const struct job *job, const struct node *node)
{
	int64_t last =
		MAX(job->world_size - 1, job->processes[job->process_count - 1]->owner->rank);

	if (job->has_local_connections || node->process_count == job->ranks_per_node)
		return false;
	FOR_EACH_PROCESS(process, node) {
		int64_t rank = process->owner->rank;

		if (rank != UNKNOWN && ((rank > 0 && !job_has_rank(job, rank - 1)) ||
					(rank < last && !job_has_rank(job, rank + 1))))
			return true;
	}
	return false;
}

static bool is_busy(const struct end *end)
{
	return end->now->role == NCCL_RECEIVER && end->peer &&
	       (end->now->credits.count > 0 || end->history->data_at);
}

static bool is_ring(const struct job *job)
{
	FOR_EACH_END(end, job) {
		if (!is_busy(end))
			continue;
		FOR_EACH_OWN_END(back, end->peer->process)
			if (is_busy(back) && back->peer->process == end->process)
				return job->node_count == 2;
	}
	return true;
}

static void find_layout(struct job *job)
{
	job->world_size = find_world_size(job);
	job->is_ring = is_ring(job);
	if (!job->has_unseen_peers && job->world_size % (int64_t)job->node_count == 0)
		job->ranks_per_node = job->world_size / job->node_count;
	for (size_t i = 0; i < job->node_count; i++)
		job->nodes[i].may_hide_ranks = may_hide_ranks(job, &job->nodes[i]);
}

/* The processes come host by host. */
static void make_nodes(struct job *job)
{
	size_t size = job->process_count * sizeof(struct process *);
	struct node *node = NULL;
	struct end **next;

	job->by_node = must_copy(job->processes, size);
	qsort(job->processes, job->process_count, sizeof(struct process *), compare_ranks);
	job->nodes = must_alloc(job->process_count * sizeof(struct node));
	job->ends = next = must_alloc(job->end_count * sizeof(struct end *));
	for (size_t i = 0; i < job->process_count; i++) {
		struct process *process = job->by_node[i];

		if (!node || !share_node(job, node->processes[0], process)) {
			node = &job->nodes[job->node_count++];
			*node = (struct node){ .job = job,
					       .processes = &job->by_node[i],
					       .ends = next };
		}
		process->node = node;
		node->process_count++;
		node->end_count += process->end_count;
		FOR_EACH_OWN_END(end, process)
			*next++ = end;
	}
}

void jobs_build(struct cluster *cluster)
{
	unite_all(cluster);
	cluster->jobs = must_alloc((cluster->process_count + 1) * sizeof(struct job));
	for (size_t i = 0; i < cluster->process_count; i++) {
		struct process *process = &cluster->processes[i];

		process->job = leader_of(process)->job ?: &cluster->jobs[cluster->job_count++];
		add_process(process->job, process);
	}
	for (size_t i = 0; i < cluster->job_count; i++) {
		make_nodes(&cluster->jobs[i]);
		find_layout(&cluster->jobs[i]);
	}
}
