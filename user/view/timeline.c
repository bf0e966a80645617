// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/timeline.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/group.h"
#include "model/levels.h"
#include "model/names.h"
#include "util/text.h"
#include "util/util.h"
#include "view/events.h"
#include "view/gpu_tracks.h"
#include "view/json_put.h"

/* Above any pid that a kernel gives. */
#define FIRST_ID ((1 << 22) + 1)
#define NAME_SIZE 512
/* For the slices of threads that register at once. Past them, slices overlap. */
#define CALL_LANES 8

enum lane_kind {
	LANE_SENDS,
	LANE_RECEIVES,
	LANE_UCX,
	LANE_LATENCY,
	LANE_FAILURES,
	LANE_CALLS,
	LANES = LANE_CALLS + CALL_LANES,
};

struct lane {
	int64_t tid; /* zero until it is used */
	struct quality
		quality; /* of the slice that has yet to be printed; exact if there is none */
	uint64_t start_ns;
	uint64_t end_ns;
};

/* A process, a kernel ULP or a host: whatever the trace viewer shows as a process. */
struct trace_process {
	struct owner_identity owner; /* its tags are borrowed */
	int64_t id;
	char name[NAME_SIZE];
	struct lane lanes[LANES];
	bool has_ucx;
	uint64_t ucx_bytes[DIRECTIONS];
};

enum track_kind {
	TRACK_BYTES,
	TRACK_PACKETS,
	TRACK_LATENCY, /* its rates are of nanoseconds and of WRs */
	TRACK_DEPTH,   /* it has only the first */
};

struct track {
	struct level level; /* first, so that a pointer to it is one to this too */
	int64_t id;
	char name[NAME_SIZE / 2];
	enum track_kind kind;
	double shown[DIRECTIONS];
};

struct timeline {
	struct timeline_settings settings;
	struct chrome *chrome;
	struct index processes;
	struct index tracks; /* those that are above zero */
	struct index gpu_tracks;
	struct levels levels;
	int64_t next_id;
};

static int compare_processes(const void *first, const void *second)
{
	const struct trace_process *a = first, *b = second;

	return strcmp(a->owner.host, b->owner.host) ?: owner_identity_compare(&a->owner, &b->owner);
}

static int compare_tracks(const void *first, const void *second)
{
	const struct track *a = first, *b = second;

	return COMPARE(a->id, b->id) ?: COMPARE(a->kind, b->kind) ?: strcmp(a->name, b->name);
}

static void rename_process(struct timeline *timeline, struct trace_process *process,
			   const struct owner_identity *owner)
{
	const struct index *named = timeline->settings.named_pids;
	char name[NAME_SIZE] = "", safe[NAME_SIZE], room[TAG_SIZE];

	text_append(name, sizeof(name), "%s", owner->comm[0] ? owner->comm : "unknown");
	if (owner->pid != UNKNOWN && owner->pid != process->id)
		text_append(name, sizeof(name), " %" PRId64, owner->pid);
	if (owner->rank != UNKNOWN)
		text_append(name, sizeof(name), ", rank %" PRId64 ",", owner->rank);
	if (owner->tags.of[TAG_POD_UID] || owner->tags.of[TAG_CONTAINER_ID])
		text_append(
			name, sizeof(name), " in %s",
			tags_show(&owner->tags,
				  owner->tags.of[TAG_POD_UID] ? TAG_POD_NAME : TAG_CONTAINER_NAME,
				  room));
	text_append(name, sizeof(name), " on %s", owner->host);
	text_escape(safe, sizeof(safe), name, TEXT_PLAIN);
	if (!strcmp(process->name, safe))
		return;
	string_copy(process->name, safe);
	if (!named || !index_find(named, &process->id))
		chrome_name(timeline->chrome, "process_name",
			    (struct chrome_track){ process->id, process->id }, safe);
}

static struct trace_process *process_of(struct timeline *timeline,
					const struct owner_identity *owner)
{
	struct trace_process *process =
		index_find(&timeline->processes, &(struct trace_process){ .owner = *owner });

	if (!process) {
		bool keeps_pid = owner->host == timeline->settings.home && owner->pid > 0 &&
				 owner->pid < FIRST_ID;

		process = must_alloc(sizeof(*process));
		process->owner = *owner;
		process->id = keeps_pid ? owner->pid : timeline->next_id++;
		index_add(&timeline->processes, process);
	}
	rename_process(timeline, process, owner);
	return process;
}

/* No kernel ULP has this name, since theirs are in brackets. */
static struct trace_process *process_of_host(struct timeline *timeline, const char *host)
{
	struct owner_identity owner = OWNER_UNKNOWN;

	owner.host = host;
	string_copy(owner.comm, "RDMA devices");
	return process_of(timeline, &owner);
}

static struct chrome_track track_of_lane(struct timeline *timeline, struct trace_process *process,
					 enum lane_kind kind)
{
	static const char *const names[] = { "RDMA sends: accuracy", "RDMA receives: accuracy",
					     "UCX calls: accuracy",  "RDMA latency: accuracy",
					     "RDMA failures",	     "RDMA registrations" };
	struct chrome_track track = { process->id, process->lanes[kind].tid };

	if (!track.tid) {
		track.tid = process->lanes[kind].tid = timeline->next_id++;
		chrome_name(timeline->chrome, "thread_name", track, names[MIN(kind, LANE_CALLS)]);
	}
	return track;
}

static void print_value(struct timeline *timeline, struct track *track, int way, double value,
			uint64_t time_ns)
{
	static const char *const units[] = { "Gb/s", "packets/s", "us", "WRs" };
	static const char *const suffixes[][DIRECTIONS] = {
		{ "TX", "RX" }, { "TX", "RX" }, { "latency" }, { "queue depth" }
	};
	char name[NAME_SIZE];

	if (value == track->shown[way])
		return;
	track->shown[way] = value;
	snprintf(name, sizeof(name), "%s %s", track->name, suffixes[track->kind][way]);
	chrome_counter(timeline->chrome, track->id, name, time_ns, units[track->kind],
		       new_real("%.7g", value));
}

static void print_rates(void *context, struct level *level, uint64_t time_ns)
{
	struct track *track = (struct track *)level;
	struct timeline *timeline = context;
	const double *rates = level->rates;

	if (track->kind == TRACK_LATENCY)
		print_value(timeline, track, 0, rates[1] > 0 ? rates[0] / rates[1] / 1e3 : 0,
			    time_ns);
	for (int way = 0; track->kind != TRACK_LATENCY && way < DIRECTIONS; way++)
		print_value(timeline, track, way,
			    rates[way] * (track->kind == TRACK_BYTES ? 8e-9 : 1), time_ns);
	if (!level->parts) {
		index_remove(&timeline->tracks, track);
		free(track);
	}
}

struct timeline *timeline_new(const struct timeline_settings *settings)
{
	struct timeline *timeline = must_alloc(sizeof(*timeline));

	*timeline = (struct timeline){ .settings = *settings,
				       .chrome = &timeline->settings.chrome,
				       .processes.compare = compare_processes,
				       .tracks.compare = compare_tracks,
				       .levels = { .on_change = print_rates, .context = timeline },
				       .next_id = MAX(FIRST_ID, settings->highest_id + 1) };
	return timeline;
}

static void add_rates(struct timeline *timeline, const struct frame *frame,
		      const struct track *like, double first, double second)
{
	const double rates[] = { first / frame->snapshot.seconds,
				 second / frame->snapshot.seconds };
	struct track *track = index_keep(&timeline->tracks, like, sizeof(*like));

	levels_add(&timeline->levels, frame, &track->level, rates);
}

/* Returns whether the row's QP is to have tracks of its own, and then names one for it. */
static bool name_for_qp(const struct timeline *timeline, struct track *track, const struct row *row)
{
	char peer[ENDPOINT_NAME_SIZE];

	if (!timeline->settings.has_qps || row->qp.local.qpn == UNKNOWN)
		return false;
	text_append(track->name, sizeof(track->name), " %s QP %" PRId64, row->qp.device,
		    row->qp.local.qpn);
	if (name_endpoint(peer, &row->qp.peer)[0])
		text_append(track->name, sizeof(track->name), " to %s", peer);
	return true;
}

static void add_latency(struct timeline *timeline, const struct frame *frame, const struct row *row,
			bool of_qp)
{
	struct track like = { .name = "RDMA", .kind = TRACK_DEPTH };
	const struct latency *latency = row->latency;

	if (!latency_is_busy(latency) || field_accuracy(row, FIELD_DEPTH) == ACCURACY_UNSEEN ||
	    (of_qp && !name_for_qp(timeline, &like, row)))
		return;
	like.id = process_of(timeline, &row->owner)->id;
	add_rates(timeline, frame, &like, latency->depth_seconds, 0);
	like.kind = TRACK_LATENCY;
	add_rates(timeline, frame, &like, (double)latency->ns, (double)latency->wrs);
}

static void add_traffic(struct timeline *timeline, const struct frame *frame, const struct row *row)
{
	double tx = (double)row_tx_bytes(row), rx = (double)row_rx_bytes(row);
	struct track like = { .name = "RDMA" };

	if (!row_tx_bytes(row) && !row_rx_bytes(row))
		return;
	like.id = process_of(timeline, &row->owner)->id;
	add_rates(timeline, frame, &like, tx, rx);
	if (name_for_qp(timeline, &like, row))
		add_rates(timeline, frame, &like, tx, rx);
	like.id = process_of_host(timeline, frame->host)->id;
	string_copy(like.name, row->qp.device[0] ? row->qp.device : "unknown device");
	add_rates(timeline, frame, &like, tx, rx);
}

/* In packets, for a driver that counts no bytes. */
static void add_port(struct timeline *timeline, const struct frame *frame, const struct port *port)
{
	bool has_bytes = port->sums[SUM_TX_BYTES].known || port->sums[SUM_RX_BYTES].known;
	struct track like = { .kind = has_bytes ? TRACK_BYTES : TRACK_PACKETS };
	const struct port_figure *sums = &port->sums[has_bytes ? SUM_TX_BYTES : SUM_TX_PACKETS];
	char name[PORT_NAME_SIZE];

	if (!sums[0].value && !sums[1].value)
		return;
	like.id = process_of_host(timeline, frame->host)->id;
	text_append(like.name, sizeof(like.name), "%s port", port_name(name, port));
	add_rates(timeline, frame, &like, (double)sums[0].value, (double)sums[1].value);
}

static void print_accuracy(struct timeline *timeline, struct trace_process *process,
			   enum lane_kind kind)
{
	struct lane *lane = &process->lanes[kind];
	json_object *arguments;

	if (lane->quality.accuracy == ACCURACY_EXACT)
		return;
	arguments = new_object();
	put_text(arguments, "note", lane->quality.note);
	chrome_slice(timeline->chrome, track_of_lane(timeline, process, kind),
		     name_of_accuracy(lane->quality.accuracy), lane->start_ns, lane->end_ns,
		     arguments);
	lane->quality.accuracy = ACCURACY_EXACT;
}

/* One slice spans consecutive intervals that have the same accuracy and note. */
static void add_accuracy(struct timeline *timeline, const struct frame *frame,
			 struct trace_process *process, enum lane_kind kind, struct quality quality)
{
	struct lane *lane = &process->lanes[kind];

	if (quality.accuracy != lane->quality.accuracy || quality.note != lane->quality.note ||
	    frame->start_ns != lane->end_ns) {
		print_accuracy(timeline, process, kind);
		lane->quality = quality;
		lane->start_ns = frame->start_ns;
	}
	lane->end_ns = frame->end_ns;
}

static void add_ucx(struct timeline *timeline, const struct frame *frame,
		    struct trace_process *process, const struct ucx_figures *ucx)
{
	static const char *const names[DIRECTIONS] = { "UCX Comm Send", "UCX Comm Recv" };
	uint64_t more[DIRECTIONS] = {};

	add_accuracy(timeline, frame, process, LANE_UCX, ucx->quality);
	if (ucx->quality.accuracy == ACCURACY_UNSEEN)
		return;
	for (int function = 0; function < UCX_FUNCTIONS; function++)
		more[ucx_takes_in(function)] += ucx->calls[function].sum;
	for (int way = 0; way < DIRECTIONS; way++) {
		if (!process->has_ucx)
			chrome_counter(timeline->chrome, process->id, names[way], frame->start_ns,
				       "bytes", new_count(0, true));
		process->ucx_bytes[way] += more[way];
		if (more[way])
			chrome_counter(timeline->chrome, process->id, names[way], frame->end_ns,
				       "bytes", new_count(process->ucx_bytes[way], true));
	}
	process->has_ucx = true;
}

static void add_interval(struct timeline *timeline, struct frame *frame)
{
	static const struct grouping by_process = { { BY_PROCESS }, 1 };
	struct snapshot *snapshot = &frame->snapshot;

	for (size_t i = 0; i < snapshot->count; i++) {
		add_traffic(timeline, frame, &snapshot->rows[i]);
		add_latency(timeline, frame, &snapshot->rows[i], true);
	}
	for (size_t i = 0; i < snapshot->port_count; i++)
		add_port(timeline, frame, &snapshot->ports[i]);
	if (snapshot->gpus.count)
		gpu_tracks_add(&timeline->gpu_tracks, timeline->chrome,
			       process_of_host(timeline, frame->host)->id, frame);
	group_rows(snapshot, &by_process);
	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		struct trace_process *process;

		add_latency(timeline, frame, row, false);
		if (latency_is_busy(row->latency))
			add_accuracy(timeline, frame, process_of(timeline, &row->owner),
				     LANE_LATENCY, latency_quality_of_means(row->latency));
		if (row_is_idle(row) && row->receives.accuracy != ACCURACY_UNSEEN)
			continue;
		process = process_of(timeline, &row->owner);
		add_accuracy(timeline, frame, process, LANE_SENDS, row->sends);
		add_accuracy(timeline, frame, process, LANE_RECEIVES, row->receives);
		if (row->ucx)
			add_ucx(timeline, frame, process, row->ucx);
	}
}

/* A call's event is made when it returns. A folded event has no duration. */
static void add_registration(struct timeline *timeline, struct trace_process *process,
			     const struct rdma_event *event)
{
	uint64_t end_ns = ns_of(event->time);
	uint64_t start_ns = end_ns - MIN((uint64_t)MAX(event->duration_ns, 0), end_ns);
	enum lane_kind kind = LANE_CALLS;

	while (kind < LANES - 1 && process->lanes[kind].end_ns > start_ns)
		kind++;
	process->lanes[kind].end_ns = end_ns;
	chrome_slice(timeline->chrome, track_of_lane(timeline, process, kind), event->name,
		     start_ns, end_ns, events_json(event, event->owner.host));
}

static void add_event(struct timeline *timeline, const struct rdma_event *event)
{
	const struct owner_identity *owner = &event->owner;
	bool registers = text_ends_with(event->name, "reg_mr");
	char name[NAME_SIZE];
	struct trace_process *process;

	if (!registers && !rdma_event_is_trouble(event))
		return;
	process = owner->pid != UNKNOWN || owner->comm[0] ? process_of(timeline, owner) :
							    process_of_host(timeline, owner->host);
	if (registers)
		add_registration(timeline, process, event);
	if (!rdma_event_is_trouble(event))
		return;
	snprintf(name, sizeof(name), "%s%s%s", event->name, event->error[0] ? " " : "",
		 event->error);
	chrome_instant(timeline->chrome, track_of_lane(timeline, process, LANE_FAILURES), name,
		       ns_of(event->time), events_json(event, owner->host));
}

void timeline_add(struct timeline *timeline, struct frame *frame)
{
	if ((int64_t)frame->end_ns <= timeline->chrome->base_ns)
		return;
	if (frame->kind == FRAME_EVENT)
		add_event(timeline, frame->snapshot.events);
	else
		levels_begin(&timeline->levels, frame);
	if (frame->kind == FRAME_INTERVAL)
		add_interval(timeline, frame);
}

static void finish_process(void *process, void *timeline)
{
	for (int kind = 0; kind < LANE_FAILURES; kind++)
		print_accuracy(timeline, process, kind);
}

void timeline_finish(struct timeline *timeline)
{
	levels_finish(&timeline->levels);
	gpu_tracks_finish(&timeline->gpu_tracks, timeline->chrome);
	index_each(&timeline->processes, finish_process, timeline);
	index_destroy(&timeline->processes, free);
	index_destroy(&timeline->tracks, free);
	free(timeline);
}
