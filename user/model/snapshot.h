/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What one interval showed. Views print snapshots, and know nothing of where they came from. */
#ifndef MODEL_SNAPSHOT_H
#define MODEL_SNAPSHOT_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "model/tags.h"
#include "shared.h"
#include "util/index.h"

/* Numbers that are not known are UNKNOWN; texts are empty or NULL. */
#define UNKNOWN (-1)

/* A process's name, or a kernel module's in brackets. */
#define OWNER_NAME_SIZE (KERNEL_NAME_SIZE + 2)

struct owner_identity {
	int64_t pid;
	int64_t start; /* tells apart processes that had the same pid */
	int64_t uid;
	int64_t rank;
	char comm[OWNER_NAME_SIZE];
	struct tags tags;
};

struct endpoint {
	int64_t qpn;
	int64_t lid;
	char gid[INET6_ADDRSTRLEN];
};

struct qp_identity {
	int64_t serial; /* tells apart QPs that had the same number */
	char device[DEVICE_NAME_SIZE];
	int64_t port;
	const char *type;
	const char *state;
	struct endpoint local;
	struct endpoint peer;
};

/* clang-format off */
#define OWNER_UNKNOWN { .pid = UNKNOWN, .start = UNKNOWN, .uid = UNKNOWN, .rank = UNKNOWN }
#define ENDPOINT_UNKNOWN { .qpn = UNKNOWN, .lid = UNKNOWN }
#define QP_IDENTITY_UNKNOWN \
	{ .serial = UNKNOWN, .port = UNKNOWN, .local = ENDPOINT_UNKNOWN, .peer = ENDPOINT_UNKNOWN }
/* clang-format on */

/* A row's `rdma_status`. */
#define STATUS_HAS_QPS "has_qps"
#define STATUS_NO_QPS "no_qps"
#define STATUS_NOT_OPENED "not_opened"
#define STATUS_NO_DEVICE "no_device"

/* From best to worst. */
enum accuracy {
	ACCURACY_EXACT,
	ACCURACY_ESTIMATED,
	ACCURACY_PARTIAL,
	ACCURACY_UNSEEN,
};

struct quality {
	enum accuracy accuracy;
	const char *note; /* unless exact: why, and what to do */
};

struct tally {
	uint64_t wrs;
	uint64_t bytes;
};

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

/* One QP, one process that has none, or a group. But for tags, it points to constant texts. */
struct row {
	struct owner_identity owner;
	struct qp_identity qp;
	const char *rdma_status;
	const char *source;
	uint64_t qps;
	struct quality sends;
	struct quality receives; /* and errors */
	struct tally ops[OP_COUNT];
	uint64_t (*buckets)[SIZE_BUCKETS]; /* for each op; NULL while there are no requests */
	/* How many of the requests in `ops` were not read, but inferred from those that were. */
	uint64_t unread_sends;
	uint64_t unread_receives;
	struct psn_total sq_psns;
	struct psn_total rq_psns;
	enum passive passive;
	uint64_t errors;
	const char *last_error;
	uint64_t last_error_ns;
};

struct snapshot {
	struct timespec time; /* the end, on the wall clock */
	double seconds;
	uint64_t lost;
	struct row *rows;
	size_t count;
	size_t capacity;
	struct index texts; /* of the rows' tags, each once */
};

int owner_identity_compare(const struct owner_identity *a, const struct owner_identity *b);
/* The user's name, or else the number. May be "". */
const char *owner_show_user(const struct owner_identity *owner, char room[TAG_SIZE]);

/* Appends a row on which nothing is known and nothing counted. Earlier rows may move. */
struct row *snapshot_add_row(struct snapshot *snapshot);
/* The same, for this owner. The snapshot keeps its own copy of the tags. */
struct row *snapshot_add_owner(struct snapshot *snapshot, const struct owner_identity *owner);
/* Copies the tags of rows that came from another snapshot, and frees those that no row has. */
void snapshot_adopt_tags(struct snapshot *snapshot);
/* Frees the rows, leaving an empty snapshot. */
void snapshot_clear(struct snapshot *snapshot);

void row_count(struct row *row, enum op op, unsigned int bucket, uint64_t wrs, uint64_t bytes);
const struct quality *row_quality(const struct row *row, enum op op);
uint64_t row_tx_bytes(const struct row *row);
uint64_t row_rx_bytes(const struct row *row);
/* False if `rx` is wholly unknown: receives are unseen and no read was counted. */
bool row_has_rx(const struct row *row);
/* Of all kinds but receives. */
struct tally row_posted(const struct row *row);
/* The share of its requests that were read: the receives if `op` is OP_RECV, else the rest. */
double row_coverage(const struct row *row, enum op op);
/* Nothing happened, and no request can have gone unnoticed. */
bool row_is_idle(const struct row *row);

unsigned int bucket_of(uint64_t size);
uint64_t bucket_min(unsigned int bucket);
uint64_t bucket_max(unsigned int bucket);

#endif
