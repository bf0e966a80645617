// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/snapshot.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

/* A process may change its name; a kernel user has nothing else. */
int owner_identity_compare(const struct owner_identity *a, const struct owner_identity *b)
{
	if (a->pid == UNKNOWN && b->pid == UNKNOWN)
		return strcmp(a->comm, b->comm);
	return COMPARE(a->pid, b->pid) ?: COMPARE(a->start, b->start);
}

const char *owner_show_user(const struct owner_identity *owner, char room[TAG_SIZE])
{
	if (owner->tags.of[TAG_USER] || owner->uid == UNKNOWN)
		return owner->tags.of[TAG_USER] ?: "";
	snprintf(room, TAG_SIZE, "%" PRId64, owner->uid);
	return room;
}

struct row *snapshot_add_row(struct snapshot *snapshot)
{
	static const struct row blank = {
		.owner = OWNER_UNKNOWN,
		.qp = QP_IDENTITY_UNKNOWN,
		.progress = { UNKNOWN, UNKNOWN, UNKNOWN, false },
		.sends = QUALITY_NOT_COLLECTED,
		.receives = QUALITY_NOT_COLLECTED,
		.control_quality = QUALITY_NOT_COLLECTED,
	};

	if (snapshot->count == snapshot->capacity) {
		snapshot->capacity = snapshot->capacity * 2 + 16;
		snapshot->rows = must_resize(snapshot->rows, snapshot->capacity, sizeof(blank));
	}
	snapshot->rows[snapshot->count] = blank;
	return &snapshot->rows[snapshot->count++];
}

void snapshot_keep_tags(struct snapshot *snapshot, struct tags *tags)
{
	for (int tag = 0; tag < TAG_COUNT; tag++)
		if (tags->of[tag])
			tags->of[tag] = index_keep_text(&snapshot->texts, tags->of[tag]);
}

struct row *snapshot_add_owner(struct snapshot *snapshot, const struct owner_identity *owner)
{
	struct row *row = snapshot_add_row(snapshot);

	row->owner = *owner;
	snapshot_keep_tags(snapshot, &row->owner.tags);
	return row;
}

static void *duplicate(const void *data, size_t size)
{
	return data ? memcpy(must_alloc(size), data, size) : NULL;
}

struct row *snapshot_copy_row(struct snapshot *snapshot, const struct row *row)
{
	struct row *copy = snapshot_add_row(snapshot);

	*copy = *row;
	copy->buckets = duplicate(row->buckets, OP_COUNT * sizeof(*row->buckets));
	copy->control.buckets =
		duplicate(row->control.buckets, MEASURES * sizeof(*row->control.buckets));
	copy->ucx = duplicate(row->ucx, sizeof(*row->ucx));
	snapshot_keep_tags(snapshot, &copy->owner.tags);
	return copy;
}

void snapshot_add_port(struct snapshot *snapshot, const struct port *port)
{
	size_t count = snapshot->port_count++;

	snapshot->ports = must_grow(snapshot->ports, count, sizeof(*port));
	snapshot->ports[count] = *port;
	snapshot->ports[count].counters =
		duplicate(port->counters, port->counter_count * sizeof(struct counter));
}

struct port *snapshot_find_port(const struct snapshot *snapshot, const char *device, int64_t number)
{
	struct port like;

	if (!snapshot->port_count || number == UNKNOWN)
		return NULL;
	string_copy(like.device, device);
	like.number = number;
	return bsearch(&like, snapshot->ports, snapshot->port_count, sizeof(like), port_compare);
}

void snapshot_add_event(struct snapshot *snapshot, const struct rdma_event *event)
{
	size_t count = snapshot->event_count++;

	snapshot->events = must_grow(snapshot->events, count, sizeof(*event));
	snapshot->events[count] = *event;
	snapshot_keep_tags(snapshot, &snapshot->events[count].owner.tags);
}

void snapshot_add_origin(struct snapshot *snapshot, const struct origin *origin)
{
	size_t count = snapshot->origin_count++;

	snapshot->origins = must_grow(snapshot->origins, count, sizeof(*origin));
	snapshot->origins[count] = *origin;
	snapshot->origins[count].cgroup = origin->cgroup ? must_have(strdup(origin->cgroup)) : NULL;
}

void snapshot_filter(struct snapshot *snapshot, bool (*keep)(const struct row *, const void *),
		     const void *context)
{
	size_t kept = 0;

	for (size_t i = 0; i < snapshot->count; i++) {
		if (keep(&snapshot->rows[i], context))
			snapshot->rows[kept++] = snapshot->rows[i];
		else
			row_free(&snapshot->rows[i]);
	}
	snapshot->count = kept;
}

void snapshot_adopt_tags(struct snapshot *snapshot)
{
	struct index former = snapshot->texts;

	snapshot->texts.root = NULL;
	for (size_t i = 0; i < snapshot->count; i++)
		snapshot_keep_tags(snapshot, &snapshot->rows[i].owner.tags);
	index_destroy(&former, free);
}

void snapshot_clear(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++)
		row_free(&snapshot->rows[i]);
	free(snapshot->rows);
	for (size_t i = 0; i < snapshot->event_count; i++)
		rdma_event_free(&snapshot->events[i]);
	free(snapshot->events);
	for (size_t i = 0; i < snapshot->port_count; i++)
		free(snapshot->ports[i].counters);
	free(snapshot->ports);
	for (size_t i = 0; i < snapshot->origin_count; i++)
		free(snapshot->origins[i].cgroup);
	free(snapshot->origins);
	index_destroy(&snapshot->texts, free);
	*snapshot = (struct snapshot){};
}

void row_free(struct row *row)
{
	free(row->buckets);
	free(row->control.buckets);
	free(row->ucx);
}

void row_count(struct row *row, enum op op, unsigned int bucket, uint64_t wrs, uint64_t bytes)
{
	if (!wrs && !bytes)
		return;
	if (!row->buckets)
		row->buckets = must_alloc(OP_COUNT * sizeof(*row->buckets));
	row->buckets[op][bucket] += wrs;
	row->ops[op].wrs += wrs;
	row->ops[op].bytes += bytes;
}

void row_take_from_port(struct row *row)
{
	if (row->from_port)
		return;
	row->from_port = true;
	row->source = SOURCE_NAME_PORT;
	row->sends = quality_from_port(&row->sends);
}

enum accuracy row_request_accuracy(const struct row *row)
{
	if (!row->from_port)
		return row->sends.accuracy;
	return row_posted(row).wrs ? ACCURACY_PARTIAL : ACCURACY_UNSEEN;
}

const struct quality *row_quality(const struct row *row, enum op op)
{
	return op == OP_RECV ? &row->receives : &row->sends;
}

uint64_t row_tx_bytes(const struct row *row)
{
	return row->ops[OP_WRITE].bytes + row->ops[OP_SEND].bytes + row->port_bytes[SUM_TX_BYTES];
}

uint64_t row_rx_bytes(const struct row *row)
{
	return row->ops[OP_READ].bytes + row->ops[OP_RECV].bytes + row->port_bytes[SUM_RX_BYTES];
}

bool row_has_rx(const struct row *row)
{
	return row->receives.accuracy != ACCURACY_UNSEEN || row->from_port || row_rx_bytes(row);
}

struct tally row_posted(const struct row *row)
{
	struct tally sum = {};

	for (int op = 0; op < OP_COUNT; op++) {
		if (op != OP_RECV) {
			sum.wrs += row->ops[op].wrs;
			sum.bytes += row->ops[op].bytes;
		}
	}
	return sum;
}

double row_coverage(const struct row *row, enum op op)
{
	uint64_t wrs = op == OP_RECV ? row->ops[OP_RECV].wrs : row_posted(row).wrs;
	uint64_t unread = op == OP_RECV ? row->unread_receives : row->unread_sends;

	return wrs ? 1 - (double)MIN(unread, wrs) / (double)wrs : 1;
}

enum accuracy row_active_accuracy(const struct row *row)
{
	enum accuracy requests = row_request_accuracy(row);

	if (requests < ACCURACY_PARTIAL || row->sq_psns.whole ||
	    (row->qps && row->active_qps == row->qps))
		return ACCURACY_EXACT;
	return row->active_qps ? ACCURACY_PARTIAL : requests;
}

bool row_is_idle(const struct row *row)
{
	return !row->buckets && !row->errors && !row->rq_psns.count &&
	       row->sends.accuracy == ACCURACY_EXACT &&
	       row->receives.accuracy != ACCURACY_PARTIAL && ucx_is_idle(row->ucx);
}

bool row_holds_qps(const struct row *row)
{
	return row->rdma_status && !strcmp(row->rdma_status, STATUS_HAS_QPS);
}

bool row_is_quiet(const struct row *row)
{
	return row_is_idle(row) && !row->sq_psns.count && !control_calls(&row->control) &&
	       !row->control.polls;
}

void control_count(struct control_figures *figures, enum measure measure, unsigned int bucket,
		   uint64_t count)
{
	if (!figures->buckets)
		figures->buckets = must_alloc(MEASURES * sizeof(*figures->buckets));
	figures->buckets[measure][bucket] += count;
}

void control_add(struct control_figures *sum, const struct control_figures *more)
{
	for (int kind = 0; kind < CALL_KINDS; kind++)
		sum->calls[kind] += more->calls[kind];
	for (int measure = 0; more->buckets && measure < MEASURES; measure++)
		for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
			control_count(sum, measure, bucket, more->buckets[measure][bucket]);
	sum->reg_bytes += more->reg_bytes;
	sum->reg_ns += more->reg_ns;
	sum->mrs += more->mrs;
	sum->mr_bytes += more->mr_bytes;
	sum->polls += more->polls;
	sum->polled += more->polled;
}

uint64_t control_calls(const struct control_figures *figures)
{
	uint64_t sum = 0;

	for (int kind = 0; kind < CALL_KINDS; kind++)
		sum += figures->calls[kind];
	return sum;
}

unsigned int bucket_of(uint64_t size)
{
	return size ? MIN(64 - __builtin_clzll(size), SIZE_BUCKETS - 1) : 0;
}

uint64_t bucket_min(unsigned int bucket)
{
	return bucket ? 1ULL << (bucket - 1) : 0;
}

uint64_t bucket_max(unsigned int bucket)
{
	return (1ULL << bucket) - 1;
}
