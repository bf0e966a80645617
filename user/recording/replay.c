// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/replay.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "recording/filter.h"
#include "recording/hosts.h"
#include "recording/reader.h"
#include "util/util.h"

/* A recording's QPs are numbered from zero, and so stay apart from the next one's. */
#define SERIAL_BITS 40

struct reel {
	struct recording recording;
	size_t file;
	const char *host;
	struct frame next;
	bool has_next;
	uint64_t covered_ns; /* the end of its last interval; zero after a pause */
	uint64_t turn_ns;
};

/* Up to when a port's counts have been passed on, and from which file. */
struct port_cover {
	struct port port; /* first, for port_compare_on_hosts() */
	uint64_t until_ns;
	size_t file;
};

struct replay {
	enum replay_order order;
	struct reel **reels;
	size_t count;
	struct index queue; /* the reels that have more */
	struct words words;
	struct hosts hosts;
	struct replay_filter replay_filter;
	struct index covers;
};

static int compare_turns(const void *first, const void *second)
{
	const struct reel *a = first, *b = second;

	return COMPARE(a->turn_ns, b->turn_ns) ?: COMPARE(a->file, b->file);
}

static bool pauses(const struct reel *reel)
{
	return reel->covered_ns && (!reel->has_next || (reel->next.kind == FRAME_INTERVAL &&
							reel->next.start_ns > reel->covered_ns));
}

static void enqueue(struct replay *replay, struct reel *reel)
{
	if (pauses(reel))
		reel->turn_ns = reel->covered_ns;
	else if (reel->has_next)
		reel->turn_ns =
			replay->order == REPLAY_TO_SUM ? reel->next.start_ns : reel->next.end_ns;
	else
		return;
	index_add(&replay->queue, reel);
}

static void learn_addresses(struct hosts *hosts, const char *host, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++)
		hosts_learn(hosts, host, &snapshot->rows[i].qp.local, true);
	for (size_t i = 0; i < snapshot->event_count; i++)
		if (!snapshot->events[i].error[0])
			hosts_learn(hosts, host, &snapshot->events[i].qp.local, true);
}

static void read_ahead(struct replay *replay, struct reel *reel)
{
	reel->has_next = recording_read(&reel->recording, &reel->next);
	reel->next.file = reel->file;
	reel->next.host = reel->host;
	learn_addresses(&replay->hosts, reel->host, &reel->next.snapshot);
}

static void survey(struct replay *replay, const struct reel *reel)
{
	struct recording recording;
	struct frame frame;
	int err = recording_open(&recording, reel->recording.input.path, &replay->words);

	recording.is_silent = true;
	while (!err && recording_read(&recording, &frame)) {
		learn_addresses(&replay->hosts, reel->host, &frame.snapshot);
		snapshot_clear(&frame.snapshot);
	}
	recording_close(&recording);
}

void replay_survey(struct replay *replay)
{
	for (size_t i = 0; i < replay->count; i++) {
		const struct input *input = &replay->reels[i]->recording.input;

		if (S_ISREG(input->status.st_mode) && strcmp(input->path, INPUT_STANDARD) != 0)
			survey(replay, replay->reels[i]);
	}
}

bool replay_reads(const struct replay *replay, const struct stat *status)
{
	for (size_t i = 0; i < replay->count; i++)
		if (input_is(&replay->reels[i]->recording.input, status))
			return true;
	return false;
}

static int add_file(struct replay *replay, const char *path, bool is_alone)
{
	struct reel *reel = must_alloc(sizeof(*reel));
	struct recording *recording = &reel->recording;
	int err = recording_open(recording, path, &replay->words);
	bool repeated = !err && replay_reads(replay, &recording->input.status);

	if (err == -ENODATA)
		log_line("%s is empty, as when its recorder found the disk full; %s", path,
			 is_alone ? "record again" : "it is left out");
	if (repeated)
		log_line("%s is given twice, and is read once", path);
	if (err || repeated) {
		recording_close(recording);
		free(reel);
		return err == -ENODATA && !is_alone ? 0 : err;
	}
	reel->file = replay->count;
	reel->host = hosts_name(&replay->hosts, recording->host);
	for (size_t i = 0; i < recording->address_count; i++)
		hosts_learn(&replay->hosts, reel->host, &recording->addresses[i], false);
	replay->reels = must_grow(replay->reels, replay->count, sizeof(struct reel *));
	replay->reels[replay->count++] = reel;
	return 0;
}

int replay_open(struct replay **opened, char *const *paths, const struct filter *filter,
		enum replay_order order)
{
	struct replay *replay = must_alloc(sizeof(*replay));
	int err = 0;

	*replay = (struct replay){ .order = order,
				   .queue.compare = compare_turns,
				   .replay_filter.filter = filter,
				   .covers.compare = port_compare_on_hosts };
	for (size_t i = 0; paths[i] && !err; i++)
		err = add_file(replay, paths[i], !replay->count && !paths[i + 1]);
	if (err) {
		replay_close(replay);
		return err;
	}
	for (size_t i = 0; i < replay->count; i++) {
		read_ahead(replay, replay->reels[i]);
		enqueue(replay, replay->reels[i]);
	}
	*opened = replay;
	return 0;
}

void replay_close(struct replay *replay)
{
	if (!replay)
		return;
	for (struct reel *reel; (reel = index_first(&replay->queue));)
		index_remove(&replay->queue, reel);
	for (size_t i = 0; i < replay->count; i++) {
		snapshot_clear(&replay->reels[i]->next.snapshot);
		recording_close(&replay->reels[i]->recording);
		free(replay->reels[i]);
	}
	free(replay->reels);
	words_clear(&replay->words);
	hosts_clear(&replay->hosts);
	replay_filter_clear(&replay->replay_filter);
	index_destroy(&replay->covers, free);
	free(replay);
}

static void place(const struct replay *replay, const struct frame *frame,
		  struct owner_identity *owner, struct qp_identity *qp)
{
	owner->host = frame->host;
	qp->peer_host = hosts_find(&replay->hosts, &qp->peer);
	if (qp->serial != UNKNOWN)
		qp->serial =
			(int64_t)(frame->file << SERIAL_BITS) + qp->serial % (1LL << SERIAL_BITS);
}

/* Each recorder on a host has the same ports. One is followed until it ends. */
static bool takes_turn(struct replay *replay, const struct frame *frame, struct port *port)
{
	struct port_cover *cover = index_find(&replay->covers, port);

	if (!cover) {
		cover = must_alloc(sizeof(*cover));
		*cover = (struct port_cover){ *port, frame->start_ns, frame->file };
		index_add(&replay->covers, cover);
	}
	if (cover->file != frame->file && frame->start_ns < cover->until_ns)
		return false;
	if (frame->start_ns > cover->until_ns)
		port_mark_partial(port, "for some of the time, no recording has it");
	cover->until_ns = frame->end_ns;
	cover->file = frame->file;
	return true;
}

static void prepare(struct replay *replay, const struct reel *reel, struct frame *frame)
{
	struct snapshot *snapshot = &frame->snapshot;
	size_t kept = 0;

	replay_filter_apply(&replay->replay_filter, frame, reel->recording.pid);
	for (size_t i = 0; i < snapshot->count; i++)
		place(replay, frame, &snapshot->rows[i].owner, &snapshot->rows[i].qp);
	for (size_t i = 0; i < snapshot->event_count; i++)
		place(replay, frame, &snapshot->events[i].owner, &snapshot->events[i].qp);
	for (struct port *port = snapshot->ports; port < snapshot->ports + snapshot->port_count;
	     port++) {
		port->host = frame->host;
		if (replay->order == REPLAY_TO_LIST || takes_turn(replay, frame, port))
			snapshot->ports[kept++] = *port;
	}
	snapshot->port_count = kept;
}

bool replay_next(struct replay *replay, struct frame *frame)
{
	for (struct reel *reel; (reel = index_first(&replay->queue));) {
		index_remove(&replay->queue, reel);
		if (pauses(reel)) {
			*frame = (struct frame){ FRAME_PAUSE, reel->file, reel->host,
						 .start_ns = reel->covered_ns,
						 .end_ns = reel->covered_ns };
			reel->covered_ns = 0;
		} else {
			*frame = reel->next;
			if (frame->kind == FRAME_INTERVAL)
				reel->covered_ns = frame->end_ns ?: 1;
			read_ahead(replay, reel);
			prepare(replay, reel, frame);
		}
		enqueue(replay, reel);
		if (frame->kind != FRAME_EVENT || frame->snapshot.event_count)
			return true;
	}
	replay_filter_explain(&replay->replay_filter);
	return false;
}

struct replay_facts replay_facts(const struct replay *replay)
{
	struct replay_facts facts = { .hosts = replay->hosts.count,
				      .first_host = replay->reels[0]->host };

	for (size_t i = 0; i < replay->count; i++) {
		facts.has_loose_clock |= !replay->reels[i]->recording.synchronized;
		facts.has_damage |= replay->reels[i]->recording.damaged > 0;
	}
	return facts;
}
