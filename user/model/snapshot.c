// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "model/bounds.h"

struct row *snapshot_add_row(struct snapshot *snapshot)
{
	snapshot->rows = must_grow(snapshot->rows, snapshot->count, sizeof(struct row));
	snapshot->rows[snapshot->count] = row_blank;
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

struct row *snapshot_copy_row(struct snapshot *snapshot, const struct row *row)
{
	struct row *copy = snapshot_add_row(snapshot);

	*copy = *row;
	copy->sizes = must_copy(row->sizes, OP_COUNT * sizeof(*row->sizes));
	copy->estimate = must_copy(row->estimate, sizeof(*row->estimate));
	row_set_control(copy, &row->control);
	copy->ucx = must_copy(row->ucx, sizeof(*row->ucx));
	copy->latency = latency_copy(row->latency);
	snapshot_keep_tags(snapshot, &copy->owner.tags);
	return copy;
}

void snapshot_add_port(struct snapshot *snapshot, const struct port *port)
{
	size_t count = snapshot->port_count++;

	snapshot->ports = must_grow(snapshot->ports, count, sizeof(*port));
	snapshot->ports[count] = port_copy(port);
}

const struct port **snapshot_list_ports(const struct snapshot *snapshot, size_t *count)
{
	const struct port **list = NULL;

	*count = 0;
	for (size_t i = 0; i < snapshot->port_count; i++) {
		for (size_t k = 0; k <= snapshot->ports[i].member_count; k++) {
			list = must_grow(list, *count, sizeof(void *));
			list[(*count)++] = port_or_member(&snapshot->ports[i], k);
		}
	}
	return list;
}

struct port *snapshot_find_port(const struct snapshot *snapshot, const char *device, int64_t number)
{
	struct port like;

	if (!snapshot->port_count || number == UNKNOWN)
		return NULL;
	like.is_member = false;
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

void snapshot_add_connection(struct snapshot *snapshot, const struct connection *connection)
{
	size_t count = snapshot->connection_count++;

	snapshot->connections = must_grow(snapshot->connections, count, sizeof(*connection));
	snapshot->connections[count] = *connection;
	snapshot_keep_tags(snapshot, &snapshot->connections[count].owner.tags);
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

	snapshot->texts = (struct index){};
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
		port_free(&snapshot->ports[i]);
	free(snapshot->ports);
	gpu_list_clear(&snapshot->gpus);
	for (size_t i = 0; i < snapshot->origin_count; i++)
		free(snapshot->origins[i].cgroup);
	free(snapshot->origins);
	free(snapshot->connections);
	index_destroy(&snapshot->texts, free);
	*snapshot = (struct snapshot){};
}
