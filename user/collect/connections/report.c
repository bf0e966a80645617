// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Adds to each connection what its queues do not show, and puts it in the snapshot. */
#include <sys/param.h>

#include "collect/connections/state.h"
#include "collect/registry/cells.h"
#include "host/freezer.h"
#include "host/proc.h"
#include "model/names.h"

/* How often the kernel is asked about a peer that the registry lacks. */
#define PEER_PERIOD_NS (10 * NS_PER_SECOND)
#define TROUBLED_PEER_PERIOD_NS (900 * NS_PER_MS)
/* Clear-to-send messages leave no trace in a sender's queues, so its `rq_psn` is used this long. */
#define MAX_PSN_AGE_NS (2 * NS_PER_SECOND)

static bool is_stopped(const struct connections *self, const struct followed_qp *followed,
		       uint64_t closing_ns)
{
	const struct owner *owner = followed->qp->owner;
	struct followed_owner *state = followed->owner;
	struct proc_stat stat;

	if (!owner_is_process(owner) || owner->ended)
		return false;
	if (state->read_ns != closing_ns)
		state->is_stopped =
			(!proc_stat(owner->thread ?: (pid_t)owner->identity.pid, &stat) &&
			 stat.stopped) ||
			freezer_holds(&self->sysfs, owner->tenant.cgroup);
	state->read_ns = closing_ns;
	return state->is_stopped;
}

static int64_t psn_since(const struct psn_counter *counter, uint64_t since_ns)
{
	return counter->begun && counter->rate.read_ns >= since_ns ? (int64_t)counter->furthest :
								     UNKNOWN;
}

/* From the latest query, unless the QP may have moved since. */
static void add_psns(struct connection *connection, const struct followed_qp *followed,
		     uint64_t closing_ns)
{
	const struct tracker *tracker = &followed->tracker;
	const struct qp_psns *psns = &followed->qp->psns;
	uint64_t since_ns = tracker->changed_ns;

	if (tracker->sample.has & SAMPLE_PSNS ||
	    !device_has(followed->qp->device, DRIVER_LIVE_PSNS))
		return;
	if (!(tracker->sample.has & SAMPLE_SQ))
		since_ns = connection->has_moved ? UINT64_MAX : closing_ns;
	connection->sq_psn = psn_since(&psns->sent, since_ns);
	if (connection->role == NCCL_SENDER)
		since_ns = MAX(since_ns, closing_ns - MIN(closing_ns, MAX_PSN_AGE_NS));
	connection->rq_psn = psn_since(&psns->arrived, since_ns);
}

/* A peer that has gone never comes back, even if its number does. */
static bool peer_is_gone(struct connections *self, struct followed_qp *followed,
			 const struct connection *connection, uint64_t closing_ns)
{
	bool is_troubled =
		!connection->has_moved && (tracker_waits(&followed->tracker) || connection->error);
	uint64_t period_ns = is_troubled ? TROUBLED_PEER_PERIOD_NS : PEER_PERIOD_NS;
	bool was_asked = false;

	if (followed->peer_is_gone ||
	    (followed->peer_asked_ns && followed->peer_asked_ns + period_ns > closing_ns))
		return followed->peer_is_gone;
	followed->peer_is_gone = local_peer_is_gone(&self->peers, followed->qp, &was_asked);
	if (was_asked)
		followed->peer_asked_ns = closing_ns;
	return followed->peer_is_gone;
}

static void end_pending(struct pending *pending)
{
	pending->count = MIN(pending->count, 0);
	pending->stuck_seconds = 0;
}

/* Its last sample may be from well before its end. */
static void end(struct connection *connection)
{
	connection->has_ended = true;
	end_pending(&connection->credits);
	end_pending(&connection->in_flight);
	end_pending(&connection->unpolled);
	connection->has_unpolled_receives = connection->needs_receive = false;
	connection->receives = connection->delivered = UNKNOWN;
	connection->sq_psn = connection->rq_psn = UNKNOWN;
}

static struct connection connection_of(struct connections *self, struct followed_qp *followed,
				       const struct row *row, uint64_t closing_ns)
{
	const struct qp *qp = followed->qp;
	struct failure failure = cells_latest_failure(qp, false);
	struct connection connection = connection_blank;

	connection.owner = qp->owner->identity;
	connection.qp = qp_identify(qp);
	tracker_report(&followed->tracker, &connection);
	connection.has_moved |= row->active_qps != 0;
	connection.progress = row->progress;
	connection.wrs = row_posted_wrs(row);
	connection.bytes = row_posted_bytes(row);
	/* One from before a reset was another connection's. */
	if (failure.time_ns && (followed->epoch == 1 || failure.time_ns >= qp->epoch.began_ns))
		connection.error = name_of_status(failure.status);
	connection.is_stopped = is_stopped(self, followed, closing_ns);
	if (followed->has_ended) {
		connection.peer_is_gone = followed->peer_is_gone;
		end(&connection);
	} else {
		connection.peer_is_gone = peer_is_gone(self, followed, &connection, closing_ns);
		add_psns(&connection, followed, closing_ns);
	}
	return connection;
}

static bool may_lack_qps(const struct registry *registry, const struct snapshot *snapshot)
{
	const struct owner *owner;
	const struct qp *qp;

	LIST_FOREACH(owner, &registry->owners.list, link)
		if (owner->selected && !owner->ended && owner->has_unlisted_qps)
			return true;
	/* It has yet to be queried, so it may be connected. */
	LIST_FOREACH(qp, &registry->qps, link)
		if (qp->selected && !qp->ended && qp->state == UNKNOWN && qp->evidence.stale &&
		    !verbs_is_datagram(qp->type))
			return true;
	for (size_t i = 0; i < snapshot->count; i++)
		if (snapshot->rows[i].kind == ROW_UNLISTED)
			return true;
	return devices_are_incomplete(&registry->devices) || registry->lost_qps;
}

static enum connection_scope scope_of(const struct registry *registry,
				      const struct snapshot *snapshot)
{
	const struct filter *filter = registry->filter;

	if (filter->pid_count || filter->comm || filter->device || may_lack_qps(registry, snapshot))
		return SCOPE_SOME;
	return filter_names_tenants(filter) ? SCOPE_TENANTS : SCOPE_ALL;
}

static void begin_interval(void *item, void *context)
{
	struct followed_qp *followed = item;

	(void)context;
	followed->has_ended = false;
	tracker_begin_interval(&followed->tracker);
}

/* NULL unless the row is of a QP that has a connection in this interval. */
static struct followed_qp *followed_of(const struct connections *self, const struct row *row)
{
	struct followed_qp *followed =
		row->kind == ROW_QP ? index_find(&self->by_serial, &row->qp.serial) : NULL;

	return followed && (followed->list || followed->has_ended) ? followed : NULL;
}

static void sample_at_end(struct connections *self, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++) {
		const struct row *row = &snapshot->rows[i];
		struct followed_qp *followed = row->active_qps ? followed_of(self, row) : NULL;

		if (followed)
			connections_wake(self, followed);
	}
	connections_catch_up(self);
}

void connections_report(struct connections *self, struct snapshot *snapshot, uint64_t closing_ns,
			bool is_listed)
{
	sample_at_end(self, snapshot);
	for (size_t i = 0; i < snapshot->count; i++) {
		struct row *row = &snapshot->rows[i];
		struct followed_qp *followed = followed_of(self, row);
		struct connection connection;

		if (!followed)
			continue;
		connection = connection_of(self, followed, row, closing_ns);
		snapshot_add_connection(snapshot, &connection);
		if (connection.in_flight.count != UNKNOWN || connection.credits.count != UNKNOWN ||
		    connection.waiting_seconds > 0)
			row->waiting_seconds = connection.waiting_seconds;
	}
	snapshot->connection_scope = is_listed ? scope_of(self->registry, snapshot) : SCOPE_SOME;
	local_peers_end_report(&self->peers);
	index_each(&self->by_serial, begin_interval, NULL);
}
