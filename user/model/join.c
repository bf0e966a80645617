// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/join.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/bounds.h"
#include "model/peers.h"

/* How many QPs that had the same addresses and numbers are told apart by their times. */
#define MAX_NAMESAKES 64
/* Recorders start and stop a little apart. One that misses more than this share is too short. */
#define MAX_MISSED 0.1
#define SHORTEST_MTU 256

struct join {
	struct index index;
	struct end_total **ends; /* in the order of their first frames */
	struct snapshot tags;	 /* only keeps their texts */
};

/* An end stays within one group, whatever the rows are grouped by. */
static int compare_owners(const struct owner_identity *a, const struct owner_identity *b)
{
	static const enum tag ids[] = { TAG_JOB_ID, TAG_JOB_STEP, TAG_CONTAINER_ID, TAG_POD_UID };
	int order = owner_identity_compare(a, b)      ?:
			    COMPARE(a->rank, b->rank) ?:
							COMPARE(a->uid, b->uid);

	for (size_t i = 0; i < ARRAY_SIZE(ids) && !order; i++)
		order = tags_compare(&a->tags, &b->tags, ids[i]);
	return order;
}

static int compare_ends(const void *first, const void *second)
{
	const struct end_total *a = first, *b = second;
	int order = COMPARE(a->file, b->file) ?: COMPARE(a->qp.serial, b->qp.serial);

	order = order ?: endpoint_compare(&a->qp.local, &b->qp.local);
	order = order ?: endpoint_compare(&a->qp.peer, &b->qp.peer);
	order = order ?: strcmp(a->qp.device, b->qp.device) ?: COMPARE(a->qp.port, b->qp.port);
	return order ?: compare_owners(&a->owner, &b->owner);
}

struct join *join_new(void)
{
	struct join *join = must_alloc(sizeof(*join));

	join->index.compare = compare_ends;
	return join;
}

void join_free(struct join *join)
{
	if (!join)
		return;
	index_destroy(&join->index, free);
	snapshot_clear(&join->tags);
	free(join->ends);
	free(join);
}

static struct end_total *find(const struct join *join, size_t file,
			      const struct owner_identity *owner, const struct qp_identity *qp)
{
	return index_find(&join->index,
			  &(struct end_total){ .file = file, .owner = *owner, .qp = *qp });
}

static struct end_total *note_end(struct join *join, const struct frame *frame,
				  const struct owner_identity *owner, const struct qp_identity *qp)
{
	struct end_total *end = find(join, frame->file, owner, qp);

	if (!end) {
		end = must_alloc(sizeof(*end));
		*end = (struct end_total){ frame->file, *owner, *qp, .first_ns = frame->start_ns };
		snapshot_keep_tags(&join->tags, &end->owner.tags);
		join->ends = must_grow(join->ends, join->index.count, sizeof(struct end_total *));
		join->ends[join->index.count] = end;
		index_add(&join->index, end);
	}
	end->qp.peer_host = qp->peer_host;
	if (qp->peer_owner.host)
		end->qp.peer_owner = qp->peer_owner;
	end->last_ns = MAX(end->last_ns, frame->end_ns);
	return end;
}

static void add_peak(double *peak, uint64_t bytes, const struct frame *frame)
{
	*peak = MAX(*peak, (double)bytes / MAX(frame->snapshot.seconds, frame->usual_seconds));
}

static void add_row(struct end_total *end, const struct row *row, const struct frame *frame)
{
	struct posts posts = row_posts(row);
	struct credit credit = row_credit(row);
	uint64_t packets = row_posted_wrs(row) + row_posted_bytes(row) / SHORTEST_MTU;

	if (row->from_port) {
		posts.sends = row_own_flow(row, SUM_TX_BYTES);
		posts.reads = row_own_flow(row, SUM_RX_BYTES);
		posts.writes = (struct flow){};
	}
	end->is_within_port |= row->within_port || row->from_port;
	posts_add(&end->posts, &posts);
	end->receives = flow_plus(end->receives, row_receives(row));
	credit_add(&end->credit, &credit);
	add_peak(&end->peaks[SUM_TX_BYTES], posts.reads.low, frame);
	add_peak(&end->peaks[SUM_RX_BYTES], add_capped(posts.writes.low, posts.sends.low), frame);
	end->most_sq_psns =
		add_capped(end->most_sq_psns, row->sq_psns.whole ? row->sq_psns.count : packets);
	end->least_rq_psns = add_capped(end->least_rq_psns, row->rq_psns.count);
}

static bool has_peer(const struct qp_identity *qp)
{
	return qp->local.qpn != UNKNOWN && qp->peer.qpn != UNKNOWN;
}

void join_add(struct join *join, const struct frame *frame)
{
	const struct snapshot *snapshot = &frame->snapshot;

	for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count;
	     row++) {
		if (!row_is_silent(row))
			add_row(note_end(join, frame, &row->owner, &row->qp), row, frame);
		else if (has_peer(&row->qp))
			note_end(join, frame, &row->owner, &row->qp);
	}
	for (size_t i = 0; i < snapshot->connection_count; i++)
		if (has_peer(&snapshot->connections[i].qp))
			note_end(join, frame, &snapshot->connections[i].owner,
				 &snapshot->connections[i].qp);
	for (size_t i = 0; i < snapshot->event_count; i++)
		if (has_peer(&snapshot->events[i].qp) && !snapshot->events[i].error[0])
			note_end(join, frame, &snapshot->events[i].owner, &snapshot->events[i].qp);
}

static void select_end(struct end_total *end)
{
	if (end)
		end->is_selected = true;
}

void join_select(struct join *join, const struct frame *frame)
{
	const struct snapshot *snapshot = &frame->snapshot;

	for (size_t i = 0; i < snapshot->count; i++)
		select_end(
			find(join, frame->file, &snapshot->rows[i].owner, &snapshot->rows[i].qp));
	for (size_t i = 0; i < snapshot->connection_count; i++)
		if (!snapshot->connections[i].is_left_out)
			select_end(find(join, frame->file, &snapshot->connections[i].owner,
					&snapshot->connections[i].qp));
	for (size_t i = 0; i < snapshot->event_count; i++)
		select_end(find(join, frame->file, &snapshot->events[i].owner,
				&snapshot->events[i].qp));
}

static bool have_one_owner(const struct end_total *a, const struct end_total *b)
{
	return a->owner.host == b->owner.host && !owner_identity_compare(&a->owner, &b->owner);
}

/* An event has no serial, and stands for its QP only if nothing else does. */
static void enter(struct peers *peers, struct end_total *end)
{
	struct qp_identity mirror = { .local = end->qp.peer, .peer = end->qp.local };
	struct end_total *earlier = peers_find(peers, end->owner.host, &mirror);

	if (earlier && earlier->owner.host != end->owner.host)
		earlier = NULL;
	end->earlier = earlier;
	for (int i = 0; earlier && end->qp.serial == UNKNOWN && i < MAX_NAMESAKES;
	     i++, earlier = earlier->earlier)
		if (have_one_owner(earlier, end))
			return;
	peers_add(peers, end->owner.host, &end->qp, end);
}

/* Negative for the gap between them. */
static double overlap(const struct end_total *a, const struct end_total *b)
{
	return (double)MIN(a->last_ns, b->last_ns) - (double)MAX(a->first_ns, b->first_ns);
}

/* Times only choose among several, so the hosts need no shared clock. */
static struct end_total *nearest(const struct end_total *end, struct end_total *latest)
{
	struct end_total *best = latest, *other = latest;

	for (int i = 0; other && i < MAX_NAMESAKES; i++, other = other->earlier)
		if (overlap(end, other) > overlap(end, best))
			best = other;
	return best;
}

/* A QP that has no row was quiet, since every row that is not exact is recorded. */
static void fill_quiet(struct end_total *end)
{
	if (end->credit.is_set)
		return;
	end->posts = (struct posts){ flow_exact(0), flow_exact(0), .reads = flow_exact(0) };
	end->receives = flow_exact(0);
	end->credit = (struct credit){ .moved = { flow_exact(0), flow_exact(0) }, .is_set = true };
}

/* A later job may have had the same numbers, and then the other end is that job's. */
static void confirm(struct end_total *end)
{
	struct end_total *peer = end->peer;

	if (!peer || !peer->peer || !have_one_owner(peer->peer, end)) {
		end->peer = NULL;
		return;
	}
	end->qp.peer_owner = (struct peer_owner){ peer->owner.host, peer->owner.pid,
						  peer->owner.start, peer->owner.rank };
	/* It only repeats an end that has rows. */
	if (end->qp.serial == UNKNOWN && peer->peer != end)
		return;
	posts_add(&peer->peer_posts, &end->posts);
	peer->peer_sq_psns = add_capped(peer->peer_sq_psns, end->most_sq_psns);
}

void join_finish(struct join *join)
{
	size_t count = join->index.count;
	struct peers peers = {};

	for (int of_events = 0; of_events <= 1; of_events++)
		for (size_t i = 0; i < count; i++)
			if ((join->ends[i]->qp.serial == UNKNOWN) == of_events)
				enter(&peers, join->ends[i]);
	for (size_t i = 0; i < count; i++) {
		struct end_total *end = join->ends[i];

		fill_quiet(end);
		end->peer = nearest(end, peers_find(&peers, end->owner.host, &end->qp));
	}
	for (size_t i = 0; i < count; i++)
		confirm(join->ends[i]);
	peers_clear(&peers);
}

const struct end_total *join_find(const struct join *join, size_t file,
				  const struct owner_identity *owner, const struct qp_identity *qp)
{
	return find(join, file, owner, qp);
}

size_t join_count(const struct join *join)
{
	return join->index.count;
}

const struct end_total *join_end(const struct join *join, size_t index)
{
	return join->ends[index];
}

static bool exceeds(uint64_t arrived, uint64_t posted)
{
	return (double)arrived * (1 - MAX_MISSED) > (double)posted;
}

/* Whether much more arrived than the peer's recording has, as when that one is shorter. */
static bool outlasts_peer(const struct end_total *end)
{
	const struct posts *posts = &end->peer_posts;

	return end->file != end->peer->file &&
	       (exceeds(end->least_rq_psns, end->peer_sq_psns) ||
		exceeds(end->receives.low, flow_most(posts_pushed(posts))));
}

struct credit end_credit(const struct end_total *end, bool posts_first)
{
	struct credit credit = end->credit;
	struct posts posts = end->peer_posts;

	if (!end->peer || end->peer->is_within_port)
		return credit;
	/* Its peer's posts were given to the same QP in another recording. */
	if (end->peer->peer != end && !posts.writes.is_seen && end->peer->posts.writes.is_seen)
		return (struct credit){ .is_set = true };
	if (outlasts_peer(end))
		posts.writes.missing = posts.reads.missing = FLOW_UNBOUNDED;
	posts.has_written |= posts_first;
	credit_posts(&credit, end->receives, &posts);
	return credit;
}
