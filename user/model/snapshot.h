/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What one interval showed. Views print snapshots, whether they are live or replayed. */
#ifndef MODEL_SNAPSHOT_H
#define MODEL_SNAPSHOT_H

#include <stddef.h>
#include <stdint.h>

#include "model/connection.h"
#include "model/event.h"
#include "model/gpu.h"
#include "model/port.h"
#include "model/row.h"
#include "util/index.h"

/* Beyond this, the most distant ancestors are dropped. */
#define MAX_ANCESTORS 64

struct origin {
	int64_t pid;
	int64_t start;
	char *cgroup;			  /* as /proc/PID/cgroup has it; NULL if not known */
	int32_t ancestors[MAX_ANCESTORS]; /* its parent first; a zero ends them early */
};

struct snapshot {
	struct timespec time; /* the end, on the wall clock */
	double seconds;
	uint64_t lost;
	reason_set why_lost; /* while tracing; it is not recorded */
	struct row *rows;
	size_t count;
	struct rdma_event *events; /* oldest first */
	size_t event_count;
	struct index texts; /* the tags of the rows and of the events, each text once */
	struct port *ports; /* in the order of port_compare() */
	size_t port_count;
	struct gpu_list gpus;
	struct origin *origins; /* if wanted: of new processes, and those that changed cgroup */
	size_t origin_count;
	/* A recording leaves out those that are unchanged; see connection_carry(). */
	struct connection *connections;
	size_t connection_count;
	enum connection_scope connection_scope;
	bool has_accounts; /* the ports have been reconciled with the rows */
};

/* Appends a row on which nothing is known and nothing counted. Earlier rows may move. */
struct row *snapshot_add_row(struct snapshot *snapshot);
/* The same, for this owner. The snapshot keeps its own copy of the tags. */
struct row *snapshot_add_owner(struct snapshot *snapshot, const struct owner_identity *owner);
/* Appends a copy that shares nothing with the row, which must be another snapshot's. */
struct row *snapshot_copy_row(struct snapshot *snapshot, const struct row *row);
/* Appends a copy of the port, with its counters and members. */
void snapshot_add_port(struct snapshot *snapshot, const struct port *port);
/* Each port, followed by the members of its bond. The caller frees the list. */
const struct port **snapshot_list_ports(const struct snapshot *snapshot, size_t *count);
/* NULL if there is none. */
struct port *snapshot_find_port(const struct snapshot *snapshot, const char *device,
				int64_t number);
/* Takes ownership of the event, and keeps its own copy of the owner's tags. */
void snapshot_add_event(struct snapshot *snapshot, const struct rdma_event *event);
/* Keeps its own copy of the cgroup's text. */
void snapshot_add_origin(struct snapshot *snapshot, const struct origin *origin);
/* Keeps its own copy of the owner's tags. */
void snapshot_add_connection(struct snapshot *snapshot, const struct connection *connection);
/* Keeps only the rows that pass, in their order. */
void snapshot_filter(struct snapshot *snapshot, bool (*keep)(const struct row *, const void *),
		     const void *context);
/* Makes the tags point to the snapshot's own copies of their texts. */
void snapshot_keep_tags(struct snapshot *snapshot, struct tags *tags);
/* Copies the tags of rows that came from another snapshot, and frees those that no row has. */
void snapshot_adopt_tags(struct snapshot *snapshot);
/* Frees the rows, leaving an empty snapshot. */
void snapshot_clear(struct snapshot *snapshot);

/* One step of a replay: an interval or an event. Frames come in the order of time. */
enum frame_kind {
	FRAME_INTERVAL,
	FRAME_EVENT, /* the snapshot has one event */
	FRAME_PAUSE, /* that file has a gap here, or ends; the snapshot is empty */
};

struct frame {
	enum frame_kind kind;
	size_t file; /* from zero */
	const char *host;
	bool follows_damage;  /* some earlier line of that file is damaged or missing */
	double usual_seconds; /* of that file's intervals */
	uint64_t start_ns;    /* on the wall clock */
	uint64_t end_ns;
	struct snapshot snapshot;
};

#endif
