// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/replay.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "recording/filter.h"
#include "recording/hosts.h"
#include "recording/reader.h"
#include "util/util.h"

/* Each file's QP serials start at zero, so the file's number goes into the higher bits. */
#define SERIAL_BITS 40

struct replay_file {
	struct recording recording;
	size_t number;
	struct frame next;
	bool has_next;
	uint64_t covered_ns; /* the end of its last interval; zero after a pause */
	uint64_t due_ns;
};

/* Which file supplies a port's counts, and until when. */
struct port_claim {
	struct port port; /* first, for port_compare_on_hosts() */
	uint64_t until_ns;
	size_t file;
};

struct replay {
	enum replay_order order;
	struct replay_file **files;
	size_t count;
	uint64_t start_ns;
	struct index queue; /* the files that have more */
	struct index words;
	struct remarks_heard heard;
	struct hosts hosts;
	struct replay_filter replay_filter;
	struct index port_claims;
	struct join *survey; /* NULL if there was none */
	struct join *join;
};

static int compare_due(const void *first, const void *second)
{
	const struct replay_file *a = first, *b = second;

	return COMPARE(a->due_ns, b->due_ns) ?: COMPARE(a->number, b->number);
}

static bool pauses(const struct replay_file *file)
{
	return file->covered_ns && (!file->has_next || (file->next.kind == FRAME_INTERVAL &&
							file->next.start_ns > file->covered_ns));
}

static void enqueue(struct replay *replay, struct replay_file *file)
{
	if (pauses(file))
		file->due_ns = file->covered_ns;
	else if (file->has_next)
		file->due_ns =
			replay->order == REPLAY_TO_SUM ? file->next.start_ns : file->next.end_ns;
	else
		return;
	index_add(&replay->queue, file);
}

static void learn_addresses(struct hosts *hosts, const struct frame *frame)
{
	const struct snapshot *snapshot = &frame->snapshot;

	for (size_t i = 0; i < snapshot->count; i++)
		hosts_learn(hosts, frame->host, &snapshot->rows[i].qp.local, true);
	for (size_t i = 0; i < snapshot->connection_count; i++) {
		const struct endpoint *local = &snapshot->connections[i].qp.local;
		const struct endpoint *before = i ? &snapshot->connections[i - 1].qp.local : NULL;

		/* Most have the address of the one before. */
		if (!before || local->lid != before->lid || strcmp(local->gid, before->gid) != 0)
			hosts_learn(hosts, frame->host, local, true);
	}
	for (size_t i = 0; i < snapshot->event_count; i++)
		if (!snapshot->events[i].error[0])
			hosts_learn(hosts, frame->host, &snapshot->events[i].qp.local, true);
}

static void read_ahead(struct replay *replay, struct replay_file *file)
{
	file->has_next = recording_read(&file->recording, &file->next);
	file->next.file = file->number;
	learn_addresses(&replay->hosts, &file->next);
}

static void set_hosts(const struct replay *replay, const struct frame *frame,
		      struct owner_identity *owner, struct qp_identity *qp)
{
	owner->host = frame->host;
	qp->peer_host = hosts_find(&replay->hosts, &qp->peer);
	/* A recorder knows only the peers on its own host. */
	qp->peer_owner.host = qp->peer_owner.pid != UNKNOWN ? frame->host : NULL;
	if (qp->serial != UNKNOWN)
		qp->serial =
			(int64_t)(frame->file << SERIAL_BITS) + qp->serial % (1LL << SERIAL_BITS);
}

static void set_all_hosts(const struct replay *replay, struct frame *frame)
{
	struct snapshot *snapshot = &frame->snapshot;

	for (size_t i = 0; i < snapshot->count; i++)
		set_hosts(replay, frame, &snapshot->rows[i].owner, &snapshot->rows[i].qp);
	for (size_t i = 0; i < snapshot->event_count; i++)
		set_hosts(replay, frame, &snapshot->events[i].owner, &snapshot->events[i].qp);
	for (size_t i = 0; i < snapshot->connection_count; i++)
		set_hosts(replay, frame, &snapshot->connections[i].owner,
			  &snapshot->connections[i].qp);
}

static void set_peer_owner(const struct join *survey, const struct frame *frame,
			   const struct owner_identity *owner, struct qp_identity *qp)
{
	const struct end_total *end = join_find(survey, frame->file, owner, qp);

	if (end && end->peer)
		qp->peer_owner = end->qp.peer_owner;
}

static void set_peer_owners(const struct join *survey, struct frame *frame)
{
	struct snapshot *snapshot = &frame->snapshot;

	for (size_t i = 0; i < snapshot->count; i++)
		set_peer_owner(survey, frame, &snapshot->rows[i].owner, &snapshot->rows[i].qp);
	for (size_t i = 0; i < snapshot->connection_count; i++)
		set_peer_owner(survey, frame, &snapshot->connections[i].owner,
			       &snapshot->connections[i].qp);
}

static void survey_file(struct replay *replay, const struct replay_file *file)
{
	struct recording recording;
	struct frame frame;
	int err = recording_open(&recording, file->recording.input.path, &replay->words,
				 &replay->hosts);

	recording.is_silent = true;
	while (!err && recording_read(&recording, &frame)) {
		frame.file = file->number;
		learn_addresses(&replay->hosts, &frame);
		set_all_hosts(replay, &frame);
		join_add(replay->survey, &frame);
		snapshot_clear(&frame.snapshot);
	}
	recording_close(&recording);
}

void replay_survey(struct replay *replay)
{
	replay->survey = join_new();
	for (size_t i = 0; i < replay->count; i++) {
		const struct input *input = &replay->files[i]->recording.input;

		if (S_ISREG(input->status.st_mode) && strcmp(input->path, INPUT_STANDARD) != 0)
			survey_file(replay, replay->files[i]);
	}
	join_finish(replay->survey);
}

struct join *replay_join(struct replay *replay)
{
	replay->join = join_new();
	return replay->join;
}

bool replay_reads(const struct replay *replay, const struct stat *status)
{
	for (size_t i = 0; i < replay->count; i++)
		if (input_is(&replay->files[i]->recording.input, status))
			return true;
	return false;
}

static int add_file(struct replay *replay, const char *path, bool is_alone)
{
	struct replay_file *file = must_alloc(sizeof(*file));
	struct recording *recording = &file->recording;
	int err = recording_open(recording, path, &replay->words, &replay->hosts);
	bool repeated = !err && replay_reads(replay, &recording->input.status);

	if (err == -ENODATA)
		log_line("%s is empty, as when its recorder found the disk full; %s", path,
			 is_alone ? "record again" : "it is left out");
	if (repeated)
		log_line("%s is given twice, and is read once", path);
	if (err || repeated) {
		recording_close(recording);
		free(file);
		return err == -ENODATA && !is_alone ? 0 : err;
	}
	recording->heard = &replay->heard;
	file->number = replay->count;
	replay->files = must_grow(replay->files, replay->count, sizeof(struct replay_file *));
	replay->files[replay->count++] = file;
	return 0;
}

int replay_open(struct replay **opened, char *const *paths, const struct filter *filter,
		enum replay_order order)
{
	struct replay *replay = must_alloc(sizeof(*replay));
	int err = 0;

	*replay = (struct replay){ .order = order,
				   .queue.compare = compare_due,
				   .replay_filter.filter = filter,
				   .port_claims.compare = port_compare_on_hosts };
	for (size_t i = 0; paths[i] && !err; i++)
		err = add_file(replay, paths[i], !replay->count && !paths[i + 1]);
	if (err) {
		replay_close(replay);
		return err;
	}
	for (size_t i = 0; i < replay->count; i++) {
		struct replay_file *file = replay->files[i];

		read_ahead(replay, file);
		enqueue(replay, file);
		if (file->has_next && (!replay->start_ns || file->next.start_ns < replay->start_ns))
			replay->start_ns = file->next.start_ns;
	}
	*opened = replay;
	return 0;
}

void replay_close(struct replay *replay)
{
	if (!replay)
		return;
	for (struct replay_file *file; (file = index_first(&replay->queue));)
		index_remove(&replay->queue, file);
	for (size_t i = 0; i < replay->count; i++) {
		snapshot_clear(&replay->files[i]->next.snapshot);
		recording_close(&replay->files[i]->recording);
		free(replay->files[i]);
	}
	free(replay->files);
	join_free(replay->survey);
	join_free(replay->join);
	index_destroy(&replay->words, free);
	index_destroy(&replay->heard.texts, free);
	hosts_clear(&replay->hosts);
	index_destroy(&replay->replay_filter.admitted, free);
	index_destroy(&replay->port_claims, free);
	free(replay);
}

/* Every recorder on a host has the same ports. One file supplies them until it ends. */
static bool claim_port(struct replay *replay, const struct frame *frame, struct port *port)
{
	struct port_claim first = { *port, frame->start_ns, frame->file };
	struct port_claim *claim = index_keep(&replay->port_claims, &first, sizeof(first));

	if (claim->file != frame->file && frame->start_ns < claim->until_ns)
		return false;
	if (frame->start_ns > claim->until_ns)
		port_mark_partial(port, "for some of the time, no recording has it");
	claim->until_ns = frame->end_ns;
	claim->file = frame->file;
	return true;
}

/* A host's GPUs are claimed together, as a port with no name. */
static void prepare_gpus(struct replay *replay, struct frame *frame)
{
	struct gpu_list *gpus = &frame->snapshot.gpus;
	struct port all = { .host = frame->host };

	for (size_t i = 0; i < gpus->count; i++)
		gpus->items[i].host = frame->host;
	if (gpus->count && replay->order != REPLAY_TO_LIST && !claim_port(replay, frame, &all))
		gpu_list_clear(gpus);
	if (all.note[0])
		gpu_list_mark_partial(gpus, all.note);
}

static void prepare(struct replay *replay, const struct replay_file *file, struct frame *frame)
{
	struct snapshot *snapshot = &frame->snapshot;
	size_t kept = 0;

	set_all_hosts(replay, frame);
	if (replay->survey)
		set_peer_owners(replay->survey, frame);
	/* What a peer did counts even if the filter leaves that peer out. */
	if (replay->join)
		join_add(replay->join, frame);
	replay_filter_apply(&replay->replay_filter, frame, file->recording.command.pid);
	if (replay->join)
		join_select(replay->join, frame);
	for (struct port *port = snapshot->ports; port < snapshot->ports + snapshot->port_count;
	     port++) {
		port->host = frame->host;
		if (replay->order == REPLAY_TO_LIST || claim_port(replay, frame, port))
			snapshot->ports[kept++] = *port;
		else
			port_free(port);
	}
	snapshot->port_count = kept;
	prepare_gpus(replay, frame);
}

bool replay_next(struct replay *replay, struct frame *frame)
{
	for (struct replay_file *file; (file = index_first(&replay->queue));) {
		index_remove(&replay->queue, file);
		if (pauses(file)) {
			*frame = (struct frame){ FRAME_PAUSE, file->number, file->recording.host,
						 .start_ns = file->covered_ns,
						 .end_ns = file->covered_ns };
			file->covered_ns = 0;
		} else {
			*frame = file->next;
			if (frame->kind == FRAME_INTERVAL)
				file->covered_ns = frame->end_ns ?: 1;
			read_ahead(replay, file);
			prepare(replay, file, frame);
		}
		enqueue(replay, file);
		if (frame->kind != FRAME_EVENT || frame->snapshot.event_count)
			return true;
	}
	if (replay->heard.repeats)
		log_line("%zu repeat%s of what the recorder said %s left out",
			 replay->heard.repeats, replay->heard.repeats == 1 ? "" : "s",
			 replay->heard.repeats == 1 ? "is" : "are");
	replay_filter_explain(&replay->replay_filter);
	return false;
}

struct replay_facts replay_facts(const struct replay *replay)
{
	struct replay_facts facts = { .files = replay->count,
				      .hosts = replay->hosts.names.count,
				      .first_host = replay->files[0]->recording.host,
				      .first_boot_ns = replay->files[0]->recording.boot_ns,
				      .start_ns = replay->start_ns };

	for (size_t i = 0; i < replay->count; i++) {
		facts.has_loose_clock |= !replay->files[i]->recording.synchronized;
		facts.has_damage |= replay->files[i]->recording.damaged > 0;
		facts.is_cut_off |= !replay->files[i]->recording.has_end;
	}
	return facts;
}

struct recorded_command *replay_commands(const struct replay *replay, size_t *count)
{
	struct recorded_command *commands = must_alloc(replay->count * sizeof(*commands));

	*count = 0;
	for (size_t i = 0; i < replay->count; i++)
		if (replay->files[i]->recording.command.name[0])
			commands[(*count)++] = replay->files[i]->recording.command;
	return commands;
}
