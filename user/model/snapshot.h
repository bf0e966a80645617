/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What one interval showed. Views print snapshots, and know nothing of where they came from. */
#ifndef MODEL_SNAPSHOT_H
#define MODEL_SNAPSHOT_H

#include "abi/usage.h"
#include "model/event.h"
#include "model/origin.h"
#include "model/port.h"
#include "model/ucx.h"
#include "util/index.h"

/* A row's `rdma_status`. */
#define STATUS_HAS_QPS "has_qps"
#define STATUS_NO_QPS "no_qps"
#define STATUS_NOT_OPENED "not_opened"
#define STATUS_NO_DEVICE "no_device"

#define SOURCE_NAME_PORT "port"

/* How far a sequence number moved. Unless `whole`, that is unknown, and `count` is at most it. */
struct psn_total {
	uint64_t count;
	bool whole;
};

/* Whether the peer wrote or read a QP's memory. */
enum passive {
	PASSIVE_UNKNOWN,
	PASSIVE_NO,
	PASSIVE_YES,
};

/* The kinds of usage that are calls. */
#define CALL_KINDS (USAGE_FAILED + 1)

/* What a histogram is of. */
enum measure {
	MEASURE_SIZE, /* of requests; the others are of registrations */
	MEASURE_MR_SIZE,
	MEASURE_REG_LATENCY,
	MEASURES,
};

/* What an owner asked of a device, and the memory regions that it holds there. */
struct control_figures {
	uint64_t calls[CALL_KINDS];
	uint64_t reg_bytes;
	uint64_t reg_ns;
	uint64_t (*buckets)[SIZE_BUCKETS]; /* for each measure; NULL with no registrations */
	uint64_t mrs;
	uint64_t mr_bytes;
	uint64_t polls; /* of kernel users' completion queues */
	uint64_t polled;
};

/* Whether a QP is getting anywhere. Each figure may be UNKNOWN. */
struct progress {
	int64_t outstanding;
	double idle_seconds;
	double stalled_seconds;
	bool since_start; /* it has not moved since it was found, so the times are lower bounds */
};

/* One QP, one process that has none, or a group. But for tags, it points to constant texts. */
struct row {
	struct owner_identity owner;
	struct qp_identity qp;
	const char *rdma_status;
	const char *source;
	uint64_t qps;
	uint64_t live_qps;
	uint64_t active_qps;
	struct quality sends;
	struct quality receives; /* and errors */
	struct tally ops[OP_COUNT];
	uint64_t (*buckets)[SIZE_BUCKETS]; /* for each op; NULL while there are no requests */
	/* How many of the requests in `ops` were not read, but inferred from those that were. */
	uint64_t unread_sends;
	uint64_t unread_receives;
	/* See model/reconcile.h. Bytes that were taken from a port are of no known kind. */
	bool from_port;
	bool within_port; /* it is unseen, and its traffic is in such a row of the same owner */
	bool aside; /* it has only `control` or `ucx`, of an owner whose QPs have rows of their own
		     */
	bool has_polls;
	enum passive passive;
	uint64_t port_bytes[DIRECTIONS];
	float peaks[DIRECTIONS]; /* in totals: the highest bytes a second */
	struct psn_total sq_psns;
	struct psn_total rq_psns;
	uint64_t errors;
	const char *last_error;
	uint64_t last_error_ns;
	const char *root_error; /* the latest that was not a flush */
	uint64_t root_error_ns;
	struct progress progress;
	struct quality control_quality;
	struct control_figures control;
	struct ucx_figures *ucx; /* NULL unless it is known to have UCX */
};

struct snapshot {
	struct timespec time; /* the end, on the wall clock */
	double seconds;
	uint64_t lost;
	reason_set why_lost; /* while tracing; it is not recorded */
	struct row *rows;
	size_t count;
	size_t capacity;
	struct rdma_event *events; /* oldest first */
	size_t event_count;
	struct index texts; /* of the tags of both, each once */
	struct port *ports; /* in the order of port_compare() */
	size_t port_count;
	struct origin *origins; /* if wanted: of the processes that are new, or have moved */
	size_t origin_count;
	bool has_accounts; /* the ports have been set against the rows */
};

int owner_identity_compare(const struct owner_identity *a, const struct owner_identity *b);
/* The user's name, or else the number. May be "". */
const char *owner_show_user(const struct owner_identity *owner, char room[TAG_SIZE]);

/* Appends a row on which nothing is known and nothing counted. Earlier rows may move. */
struct row *snapshot_add_row(struct snapshot *snapshot);
/* The same, for this owner. The snapshot keeps its own copy of the tags. */
struct row *snapshot_add_owner(struct snapshot *snapshot, const struct owner_identity *owner);
/* Appends a copy that shares nothing with the row, which must be another snapshot's. */
struct row *snapshot_copy_row(struct snapshot *snapshot, const struct row *row);
/* Likewise. */
void snapshot_add_port(struct snapshot *snapshot, const struct port *port);
/* NULL if there is none. */
struct port *snapshot_find_port(const struct snapshot *snapshot, const char *device,
				int64_t number);
/* Takes the incident over, and keeps its own copy of the owner's tags. */
void snapshot_add_event(struct snapshot *snapshot, const struct rdma_event *event);
/* Keeps its own copy of the cgroup's text. */
void snapshot_add_origin(struct snapshot *snapshot, const struct origin *origin);
/* Keeps only the rows that pass, in their order. */
void snapshot_filter(struct snapshot *snapshot, bool (*keep)(const struct row *, const void *),
		     const void *context);
/* Has them point to the snapshot's own copies. */
void snapshot_keep_tags(struct snapshot *snapshot, struct tags *tags);
/* Copies the tags of rows that came from another snapshot, and frees those that no row has. */
void snapshot_adopt_tags(struct snapshot *snapshot);
/* Frees the rows, leaving an empty snapshot. */
void snapshot_clear(struct snapshot *snapshot);

void row_free(struct row *row);
void row_count(struct row *row, enum op op, unsigned int bucket, uint64_t wrs, uint64_t bytes);
/* Makes its sends an estimate from a port's counters. */
void row_take_from_port(struct row *row);
/* Of the counts of requests, which a port's counters do not give. */
enum accuracy row_request_accuracy(const struct row *row);
const struct quality *row_quality(const struct row *row, enum op op);
uint64_t row_tx_bytes(const struct row *row);
uint64_t row_rx_bytes(const struct row *row);
/* False if `rx` is wholly unknown: receives are unseen and no read was counted. */
bool row_has_rx(const struct row *row);
/* Of all kinds but receives. */
struct tally row_posted(const struct row *row);
/* The share of its requests that were read: the receives if `op` is OP_RECV, else the rest. */
double row_coverage(const struct row *row, enum op op);
/* Of `active_qps`. A QP whose traffic is unseen may be active too. */
enum accuracy row_active_accuracy(const struct row *row);
/* Nothing happened, and no request can have gone unnoticed. */
bool row_is_idle(const struct row *row);
/* Of its owner, by `rdma_status`. */
bool row_holds_qps(const struct row *row);
/* It is idle, and has neither sent packets nor made calls. */
bool row_is_quiet(const struct row *row);

/* Adds to a bucket of registrations. */
void control_count(struct control_figures *figures, enum measure measure, unsigned int bucket,
		   uint64_t count);
void control_add(struct control_figures *sum, const struct control_figures *more);
/* Of every kind, failed ones too. */
uint64_t control_calls(const struct control_figures *figures);

unsigned int bucket_of(uint64_t size);
uint64_t bucket_min(unsigned int bucket);
uint64_t bucket_max(unsigned int bucket);

#endif
