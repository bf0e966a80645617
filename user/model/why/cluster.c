// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/why/cluster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/peers.h"

#define WHOLE_WATCH 0.9
/* Among thousands of ranks, some sample is off by three. */
#define STANDARD_ERRORS 4
/* A file that ends this long before another of its host is of an earlier run. */
#define OUTDATED_NS (60 * NS_PER_SECOND)

struct host {
	const char *name;
	uint64_t end_ns;
	enum connection_scope scope; /* the widest of its files' */
	bool lacks_addresses;	     /* of some connected QP, which may be anyone's peer */
};

static int compare_hosts(const void *a, const void *b)
{
	return strcmp(((const struct host *)a)->name, ((const struct host *)b)->name);
}

static struct host *find_host(const struct cluster *cluster, const char *name)
{
	return name ? index_find(&cluster->hosts, &(struct host){ .name = name }) : NULL;
}

static bool is_readable(const struct watched_file *file)
{
	return file->scope != SCOPE_NONE && !file->is_damaged;
}

bool cluster_uses(const struct cluster *cluster, const struct watched_file *file)
{
	return is_readable(file) &&
	       find_host(cluster, file->host)->end_ns - file->end_ns < OUTDATED_NS;
}

static void take_files(struct cluster *cluster, const struct watch *watch)
{
	for (size_t i = 0; i < watch->file_count; i++) {
		const struct watched_file *file = watch->files[i];
		struct host like = { .name = file->host }, *host;

		if (!is_readable(file))
			continue;
		host = index_keep(&cluster->hosts, &like, sizeof(like));
		host->end_ns = MAX(host->end_ns, file->end_ns);
	}
	for (size_t i = 0; i < watch->file_count; i++) {
		const struct watched_file *file = watch->files[i];

		if (cluster_uses(cluster, file)) {
			struct host *host = find_host(cluster, file->host);

			host->scope = MAX(host->scope, file->scope);
		} else if (file->is_damaged) {
			cluster->damaged_files++;
		} else if (file->scope != SCOPE_NONE) {
			cluster->outdated_files++;
		} else if (file->host) {
			cluster->old_files++;
		}
	}
}

static int compare_owners(const struct owner_identity *a, const struct owner_identity *b)
{
	return strcmp(a->host, b->host) ?: owner_identity_compare(a, b);
}

static int compare_qps(const struct connection *a, const struct connection *b)
{
	return compare_owners(&a->owner, &b->owner)	  ?:
		       strcmp(a->qp.device, b->qp.device) ?:
							    COMPARE(a->qp.local.qpn, b->qp.local.qpn);
}

/* Several files of a host can have the same QP. The one that has it latest comes first. */
static int compare_histories(const void *first, const void *second)
{
	const struct history *a = *(struct history *const *)first;
	const struct history *b = *(struct history *const *)second;

	return compare_qps(&a->last, &b->last)			 ?:
		       COMPARE(b->file->end_ns, a->file->end_ns) ?:
		       COMPARE(b->last.qp.serial, a->last.qp.serial);
}

static size_t drop_unused(const struct cluster *cluster, struct history **histories, size_t count)
{
	size_t kept = 0;

	if (count)
		qsort(histories, count, sizeof(struct history *), compare_histories);
	for (size_t i = 0; i < count; i++)
		if (cluster_uses(cluster, histories[i]->file) && histories[i]->seconds > 0 &&
		    (!kept || compare_qps(&histories[kept - 1]->last, &histories[i]->last)))
			histories[kept++] = histories[i];
	return kept;
}

static int compare_ports(const void *first, const void *second)
{
	const struct nic_port *a = first, *b = second;

	return strcmp(a->host, b->host)		    ?:
		       strcmp(a->device, b->device) ?:
						      COMPARE(a->number, b->number);
}

static void add_end(struct cluster *cluster, const struct history *history)
{
	const struct connection *now = &history->last;
	struct end *end = &cluster->ends[cluster->end_count++];
	struct nic_port like = { .host = now->owner.host,
				 .device = now->qp.device,
				 .number = now->qp.port };
	struct process *process;

	if (end == cluster->ends || compare_owners(&end[-1].now->owner, &now->owner))
		cluster->processes[cluster->process_count++] = (struct process){
			.owner = &now->owner, .ends = end, .is_blind = now->owner.pid != UNKNOWN
		};
	process = &cluster->processes[cluster->process_count - 1];
	*end = (struct end){ .now = now,
			     .history = history,
			     .activity = history_activity(history, 0, 1),
			     .seconds = history->seconds,
			     .process = process,
			     .port = index_keep(&cluster->ports, &like, sizeof(like)) };
	end->port->facts =
		end->port->facts ?:
			snapshot_find_port(&history->file->ports, like.device, like.number);
	process->end_count++;
	process->moves_data |=
		history->data_at && !end_whole_watch(end, history->until - history->data_at);
	process->moves_nccl_data |=
		now->role && history->data_at > history->until - end->seconds / 2;
	process->has_just_moved |=
		history->data_at && history->until - history->data_at < MIN_HANG_SECONDS;
	process->receives_nccl |= now->role == NCCL_RECEIVER;
	process->has_failed_qp |= now->error || end_is_in_state(end, "ERR");
	process->is_blind &= !connection_is_seen(now);
}

static bool is_point_to_point(const struct qp_identity *qp)
{
	return qp->type && (!strcmp(qp->type, "RC") || !strcmp(qp->type, "UC"));
}

/* A host that was watched whole would have shown the peer, and so would one watched for its job. */
static bool peer_is_missing(const struct cluster *cluster, const struct connection *now)
{
	const struct host *host = find_host(cluster, now->qp.peer_host);

	return host && !host->lacks_addresses &&
	       (host->scope == SCOPE_ALL || (host->scope == SCOPE_TENANTS && now->role));
}

static void add_load(const struct end *end)
{
	struct nic_port *ports[DIRECTIONS] = {
		[SUM_TX_BYTES] = end->port, [SUM_RX_BYTES] = end->peer->port
	};

	for (int way = 0; end->now->role != NCCL_RECEIVER && way < DIRECTIONS; way++) {
		ports[way]->wrs[way] += end->activity.wrs / end->seconds;
		ports[way]->bytes[way] += end->activity.bytes / end->seconds;
	}
}

static void join(struct cluster *cluster, const struct peers *ended)
{
	struct end *const last = cluster->ends + cluster->end_count;
	struct peers peers = {};

	for (struct end *end = cluster->ends; end < last; end++) {
		const struct connection *now = end->now;

		peers_add(&peers, now->owner.host, &now->qp, end);
		if (is_point_to_point(&now->qp) && !peers_can_join(&now->qp))
			find_host(cluster, now->owner.host)->lacks_addresses = true;
	}
	for (struct end *end = cluster->ends; end < last; end++) {
		const struct connection *now = end->now;

		if (!is_point_to_point(&now->qp) || !peers_can_join(&now->qp))
			continue;
		end->peer = peers_find(&peers, now->owner.host, &now->qp);
		end->ghost = end->peer ? NULL : peers_find(ended, now->owner.host, &now->qp);
		if (end->peer) {
			end->peer_state = PEER_JOINED;
			add_load(end);
		} else if (end->ghost || now->peer_is_gone || peer_is_missing(cluster, now))
			end->peer_state = PEER_GONE;
		else
			end->peer_state = PEER_UNSEEN;
	}
	peers_clear(&peers);
}

void cluster_build(struct cluster *cluster, struct watch *watch)
{
	size_t count;
	struct history **histories = watch_finish(watch, &count);
	struct peers ended = {};

	*cluster =
		(struct cluster){ .ports.compare = compare_ports, .hosts.compare = compare_hosts };
	take_files(cluster, watch);
	count = drop_unused(cluster, histories, count);
	cluster->has_ended = count;
	for (size_t i = 0; i < count; i++)
		cluster->has_ended &= histories[i]->has_ended;
	cluster->ends = must_alloc((count + 1) * sizeof(struct end));
	cluster->processes = must_alloc((count + 1) * sizeof(struct process));
	for (size_t i = 0; i < count; i++) {
		struct connection *last = &histories[i]->last;

		if (histories[i]->has_ended && !cluster->has_ended)
			peers_add(&ended, last->owner.host, &last->qp, last);
		else
			add_end(cluster, histories[i]);
	}
	join(cluster, &ended);
	jobs_build(cluster);
	peers_clear(&ended);
	free(histories);
}

void cluster_clear(struct cluster *cluster)
{
	for (struct job *job = cluster->jobs; job < cluster->jobs + cluster->job_count; job++) {
		free(job->processes);
		free(job->by_node);
		free(job->nodes);
		free(job->ends);
	}
	free(cluster->jobs);
	free(cluster->processes);
	free(cluster->ends);
	index_destroy(&cluster->ports, free);
	index_destroy(&cluster->hosts, free);
}

bool end_whole_watch(const struct end *end, double seconds)
{
	return seconds >= WHOLE_WATCH * MAX(end->seconds, MIN_HANG_SECONDS);
}

bool end_is_stuck(const struct end *end, const struct pending *pending)
{
	return pending->count > 0 && end_whole_watch(end, pending->stuck_seconds);
}

bool end_starves(const struct end *end)
{
	return end_is_stuck(end, &end->now->credits) && !end->process->moves_nccl_data;
}

bool end_hides_credits(const struct end *end)
{
	return end->now->role && end->now->credits.count == UNKNOWN;
}

double end_sampling_error(const struct end *end, double share)
{
	double samples = MAX(end->activity.samples, 1);

	share = MIN(share, 1);
	return STANDARD_ERRORS * sqrt((share * (1 - share) + 1 / samples) / samples);
}

bool end_is_in_state(const struct end *end, const char *state)
{
	return end->now->qp.state && !strcmp(end->now->qp.state, state);
}
