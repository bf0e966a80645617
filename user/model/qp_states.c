// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/qp_states.h"

#include <stdlib.h>
#include <sys/param.h>

/* The ranks of a job that is killed end within this time of one another. */
#define EXIT_NS (10 * NS_PER_SECOND)
#define MIN_WAIT_SECONDS 1.0

struct process_state {
	struct owner_identity owner; /* first, for compare_processes() */
	struct quality receives;     /* of its idle QPs */
	bool is_stopped;
	uint64_t woken_ns; /* when it last ceased to be, unless it has posted since */
};

struct wait_state {
	struct progress progress;
	double credit_seconds;
	uint64_t time_ns;
};

struct qp_state {
	struct qp_identity qp; /* first, for compare_qps() */
	struct process_state *process;
	struct wait_state now;
	struct wait_state before; /* of the interval before, if `now` is unknown */
	struct cqe_error last_error;
	struct cqe_error root_error;
	uint64_t row_ns;   /* the end of the last interval that had a row for it */
	uint64_t ended_ns; /* the start of the interval in which it ended, if it has */
	bool is_connected;
};

struct file_states {
	struct index qps;
	struct index processes;
	size_t kept_count; /* of the QPs, when old ones were last dropped */
	uint64_t end_ns;
	uint64_t ended_ns; /* the latest of its QPs' */
	bool lacks_connections;
};

/* What a walk over one file's QPs needs. */
struct walk {
	const struct file_states *file;
	struct index kept;
	struct snapshot *snapshot;
	struct ending ending;
};

static int compare_qps(const void *a, const void *b)
{
	return COMPARE(((const struct qp_identity *)a)->serial,
		       ((const struct qp_identity *)b)->serial);
}

static int compare_processes(const void *a, const void *b)
{
	return owner_identity_compare(a, b);
}

static struct file_states *file_of(struct qp_states *states, const struct frame *frame)
{
	const struct file_states first = { .qps.compare = compare_qps,
					   .processes.compare = compare_processes };

	while (states->file_count <= frame->file) {
		states->files =
			must_grow(states->files, states->file_count, sizeof(struct file_states *));
		states->files[states->file_count++] = must_copy(&first, sizeof(first));
	}
	return states->files[frame->file];
}

static struct qp_state *keep(struct qp_states *states, struct file_states *file,
			     const struct owner_identity *owner, const struct qp_identity *qp)
{
	struct process_state new_process = { *owner, .receives = row_blank.receives };
	struct qp_state new_qp = { *qp, .now.progress = row_blank.progress };
	struct qp_state *state = index_keep(&file->qps, &new_qp, sizeof(new_qp));
	struct peer_owner peer = qp->peer_owner.host ? qp->peer_owner : state->qp.peer_owner;
	struct process_state *process =
		index_keep(&file->processes, &new_process, sizeof(new_process));

	new_process.owner.state = process->owner.state;
	process->owner = new_process.owner;
	snapshot_keep_tags(&states->texts, &process->owner.tags);
	state->process = process;
	state->qp = *qp;
	state->qp.peer_owner = peer;
	return state;
}

static struct wait_state carried(struct wait_state wait, uint64_t until_ns)
{
	double seconds = (double)(until_ns - MIN(wait.time_ns, until_ns)) / NS_PER_SECOND;

	if (wait.progress.idle_seconds >= 0)
		wait.progress.idle_seconds += seconds;
	if (wait.progress.stalled_seconds > 0)
		wait.progress.stalled_seconds += seconds;
	wait.time_ns = until_ns;
	return wait;
}

/* A QP that was not queried in an interval has an unknown idle time there, so the last one runs on.
 */
static void set_progress(struct qp_state *state, struct progress progress, uint64_t time_ns)
{
	struct progress so_far = carried(state->now, time_ns).progress;

	if (progress.idle_seconds < 0) {
		progress.idle_seconds = so_far.idle_seconds;
		progress.since_start |= so_far.since_start;
	}
	state->now.progress = progress;
	state->now.time_ns = time_ns;
}

/* The poll of a QP that is being destroyed can fail, so its last interval but one may be unknown.
 */
static void end(struct file_states *file, struct qp_state *state, uint64_t start_ns)
{
	if (state->now.progress.outstanding == UNKNOWN && state->now.time_ns == start_ns &&
	    state->before.progress.outstanding > 0)
		state->now = state->before;
	file->ended_ns = state->ended_ns = start_ns ?: 1;
}

static void note_stop(struct process_state *process, const struct connection *connection,
		      uint64_t time_ns)
{
	if (process->is_stopped && !connection->is_stopped)
		process->woken_ns = time_ns;
	if (connection->wrs)
		process->woken_ns = 0;
	process->is_stopped = connection->is_stopped;
}

/* SIGKILL wakes a stopped process, which then runs for a while before its QPs are destroyed. */
static bool was_stopped(const struct qp_state *state)
{
	const struct process_state *process = state->process;

	return process->is_stopped || (state->ended_ns && process->woken_ns &&
				       process->woken_ns + EXIT_NS > state->ended_ns);
}

static void add_connection(struct qp_states *states, struct file_states *file,
			   const struct frame *frame, const struct connection *connection)
{
	struct qp_state *state = index_find(&file->qps, &connection->qp);

	if (connection->has_ended) {
		if (state)
			end(file, state, frame->start_ns);
		return;
	}
	state = keep(states, file, &connection->owner, &connection->qp);
	state->is_connected = true;
	state->ended_ns = 0;
	state->before = carried(state->now, frame->start_ns);
	set_progress(state, connection->progress, frame->end_ns);
	state->now.credit_seconds =
		connection->credits.count > 0 ? connection->credits.stuck_seconds : 0;
	state->root_error = (struct cqe_error){ .status = connection->error };
	note_stop(state->process, connection, frame->start_ns);
}

static void add_row(struct qp_states *states, struct file_states *file, const struct row *row)
{
	struct process_state *process;

	if (row->kind == ROW_QP && row->qp.serial != UNKNOWN && row->live_qps &&
	    !row_is_quiet(row)) {
		struct qp_state *state = keep(states, file, &row->owner, &row->qp);

		state->row_ns = file->end_ns;
		set_progress(state, row->progress, file->end_ns);
		state->last_error = row->last_error;
		if (row->root_error.status)
			state->root_error = row->root_error;
	}
	process = index_find(&file->processes, &row->owner);
	if (process && row->live_qps)
		process->owner.state = row->owner.state;
	if (process && row->kind == ROW_QP && row_is_quiet(row))
		process->receives = row->receives;
}

static bool is_live(const struct file_states *file, const struct qp_state *state)
{
	return (state->is_connected && !state->ended_ns) || state->row_ns == file->end_ns;
}

static bool ended_last(const struct file_states *file, const struct qp_state *state)
{
	return state->ended_ns && state->ended_ns + EXIT_NS > file->ended_ns;
}

static void keep_if_recent(void *item, void *context)
{
	struct walk *walk = context;

	if (is_live(walk->file, item) || ended_last(walk->file, item))
		index_add(&walk->kept, must_copy(item, sizeof(struct qp_state)));
}

/* A long recording can have had millions of QPs. */
static void forget_old(struct file_states *file)
{
	struct walk walk = { file, .kept.compare = compare_qps };

	index_each(&file->qps, keep_if_recent, &walk);
	index_destroy(&file->qps, free);
	file->qps = walk.kept;
	file->kept_count = file->qps.count;
}

void qp_states_add(struct qp_states *states, const struct frame *frame)
{
	const struct snapshot *snapshot = &frame->snapshot;
	struct file_states *file;

	if (frame->kind != FRAME_INTERVAL)
		return;
	file = file_of(states, frame);
	file->end_ns = frame->end_ns;
	file->lacks_connections = snapshot->connection_scope == SCOPE_NONE;
	for (size_t i = 0; i < snapshot->connection_count; i++)
		if (!snapshot->connections[i].is_left_out)
			add_connection(states, file, frame, &snapshot->connections[i]);
	for (size_t i = 0; i < snapshot->count; i++)
		add_row(states, file, &snapshot->rows[i]);
	if (file->qps.count > 2 * file->kept_count)
		forget_old(file);
}

static void add_idle_row(struct snapshot *snapshot, const struct qp_state *state,
			 struct progress progress)
{
	const struct process_state *process = state->process;
	struct row *row = snapshot_add_owner(snapshot, &process->owner);

	if (was_stopped(state))
		row->owner.state = "stopped";
	row->kind = ROW_QP;
	row->qp = state->qp;
	row->rdma_status = STATUS_HAS_QPS;
	row->qps = row->live_qps = 1;
	row->sends = quality_judge(true, 0);
	row->receives = process->receives;
	row->progress = progress;
	row->last_error = state->last_error.status ? state->last_error : state->root_error;
	row->root_error = state->root_error;
}

static void add_if_idle(void *item, void *context)
{
	const struct qp_state *state = item;
	const struct walk *walk = context;

	if (is_live(walk->file, state) && state->row_ns != walk->file->end_ns)
		add_idle_row(walk->snapshot, state,
			     carried(state->now, walk->file->end_ns).progress);
}

static bool is_not_idle_qps(const struct row *row, const void *unused)
{
	(void)unused;
	return row->kind != ROW_QP || !row_is_quiet(row);
}

void qp_states_fill(const struct qp_states *states, struct frame *frame)
{
	struct walk walk = { states->files[frame->file], .snapshot = &frame->snapshot };

	if (walk.file->lacks_connections)
		return;
	snapshot_filter(walk.snapshot, is_not_idle_qps, NULL);
	index_each(&walk.file->qps, add_if_idle, &walk);
}

static void note_symptom(struct ending *ending, enum symptom symptom, const struct qp_state *state,
			 double seconds)
{
	struct sufferers *sufferers = &ending->of[symptom];

	if (!sufferers->count++ || seconds > sufferers->seconds)
		*sufferers =
			(struct sufferers){ sufferers->count, seconds, &state->process->owner };
}

static void take_last_state(void *item, void *context)
{
	const struct qp_state *state = item;
	struct walk *walk = context;
	struct ending *ending = &walk->ending;
	bool lives = is_live(walk->file, state);
	struct wait_state wait = carried(state->now, lives ? walk->file->end_ns : state->ended_ns);

	if (!lives && !(ending->is_after_exit && ended_last(walk->file, state)))
		return;
	if (walk->snapshot)
		add_idle_row(walk->snapshot, state, wait.progress);
	if (was_stopped(state) && !index_find(&walk->kept, state->process)) {
		index_add(&walk->kept, state->process);
		note_symptom(ending, SYMPTOM_STOPPED, state, 0);
	}
	if (state->root_error.status)
		note_symptom(ending, SYMPTOM_FAILED, state, 0);
	if (wait.progress.stalled_seconds >= MIN_WAIT_SECONDS)
		note_symptom(ending, SYMPTOM_NO_COMPLETION, state, wait.progress.stalled_seconds);
	if (wait.credit_seconds >= MIN_WAIT_SECONDS)
		note_symptom(ending, SYMPTOM_NO_DATA, state, wait.credit_seconds);
}

struct census {
	size_t live;
	size_t ended;
};

static void count_connection(void *item, void *context)
{
	const struct qp_state *state = item;
	struct census *census = context;

	if (state->is_connected && state->process->owner.pid != UNKNOWN)
		++*(state->ended_ns ? &census->ended : &census->live);
}

struct ending qp_states_finish(const struct qp_states *states, struct snapshot *snapshot)
{
	struct walk walk = { .kept.compare = compare_processes, .snapshot = snapshot };
	struct census census = {};

	for (size_t i = 0; i < states->file_count; i++)
		index_each(&states->files[i]->qps, count_connection, &census);
	walk.ending.is_after_exit = census.ended && !census.live;
	for (size_t i = 0; i < states->file_count; i++) {
		walk.file = states->files[i];
		walk.ending.lacks_idle_qps |= walk.file->lacks_connections;
		index_each(&walk.file->qps, take_last_state, &walk);
		index_forget(&walk.kept);
	}
	return walk.ending;
}

void qp_states_clear(struct qp_states *states)
{
	for (size_t i = 0; i < states->file_count; i++) {
		index_destroy(&states->files[i]->qps, free);
		index_destroy(&states->files[i]->processes, free);
		free(states->files[i]);
	}
	free(states->files);
	snapshot_clear(&states->texts);
}
