/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One row of a report. model/fields.def says how each member is merged, printed and recorded. */
#ifndef MODEL_ROW_H
#define MODEL_ROW_H

#include "abi/usage.h"
#include "model/counter.h"
#include "model/flow.h"
#include "model/identity.h"
#include "model/latency.h"
#include "model/ucx.h"

/* The values of `rdma_status`, which describes the row's owner. */
#define STATUS_HAS_QPS "has_qps"
#define STATUS_NO_QPS "no_qps"
#define STATUS_NOT_OPENED "not_opened"
#define STATUS_NO_DEVICE "no_device"

#define SOURCE_NAME_PORT "port"

/* What a row stands for. A group has the kind, of all its members', that comes last here. */
enum row_kind {
	/* These two are "aside": the owner's traffic is in other rows. */
	ROW_UCX,      /* a process's calls of UCX */
	ROW_CALLS,    /* an owner's control calls and MRs on one device */
	ROW_OWNER,    /* an owner that has no QPs */
	ROW_PORT,     /* a port's bytes, as an estimate for an unseen owner; see reconcile.h */
	ROW_UNLISTED, /* queues that the RDMA core does not list, such as DEVX QPs */
	ROW_QP,
};

/* How far a PSN advanced. Unless it is `whole`, `count` is only a lower bound. */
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

/* The first kinds of `enum usage_kind` are control calls. */
#define CALL_KINDS (USAGE_FAILED + 1)

/* What a histogram measures. */
enum measure {
	MEASURE_SIZE, /* of WRs and of UCX calls */
	MEASURE_MR_SIZE,
	MEASURE_REG_LATENCY,
	MEASURE_LATENCY, /* of WRs */
	MEASURES,
};

/* The measures of registrations all come before this. */
#define CONTROL_MEASURES MEASURE_LATENCY

/* An owner's control calls to a device, and the MRs that it holds there. */
struct control_figures {
	uint64_t calls[CALL_KINDS];
	uint64_t reg_bytes;
	uint64_t reg_ns;
	/* For each measure; NULL without registrations. Their sums are the two members above. */
	struct histogram *buckets;
	uint64_t mrs;
	uint64_t mr_bytes;
	uint64_t polls; /* of a kernel ULP's CQs */
	uint64_t polled;
};

struct cqe_error {
	const char *status; /* NULL if there was none */
	uint64_t time_ns;
};

/* Whether a QP is making progress. Each figure may be UNKNOWN. */
struct progress {
	int64_t outstanding;
	double idle_seconds;
	double stalled_seconds;
	bool since_start; /* it has not moved since it was found, so the times are lower bounds */
};

/* What peers did to a row's memory, in each direction. See model/credit.h. */
struct credit {
	struct flow moved[DIRECTIONS];	/* what they read; and what they sent and wrote */
	struct flow posted[DIRECTIONS]; /* their reads and writes, where their posts were counted */
	bool is_set;			/* else it follows from the row's other figures */
};

/* Apart from the owner's tags, the texts that it points to are constants. */
struct row {
	struct owner_identity owner;
	struct qp_identity qp;
	const char *rdma_status;
	const char *source;
	enum row_kind kind;
	enum passive passive;
	bool from_port;	  /* it has `port_bytes`, whose opcodes are not known */
	bool within_port; /* what it lacks of its traffic is in the owner's ROW_PORT */
	bool has_polls;
	bool has_written; /* the QP has, in this interval or an earlier one */
	size_t peer_row;  /* from 1, while an interval is being closed; zero if there is none */
	uint64_t qps;
	uint64_t live_qps;
	uint64_t active_qps;
	struct quality sends;
	struct quality receives; /* and errors */
	struct histogram *sizes; /* of WRs, for each op; NULL while there are none */
	/* How many of those WRs were not read, but inferred from the ones that were. */
	uint64_t unread_sends;
	uint64_t unread_receives;
	struct estimate *estimate; /* see model/bounds.h; NULL if nothing was estimated */
	uint64_t port_bytes[DIRECTIONS];
	struct credit credit;
	/* What a storage client's target read and wrote, as estimated from its registrations. */
	uint64_t io_bytes[DIRECTIONS];
	/* Those of the posted WRs that only serve NCCL's protocol. */
	uint64_t protocol_wrs;
	uint64_t protocol_bytes;
	float peaks[DIRECTIONS];      /* in totals: the highest rate, in bytes a second */
	float flow_peaks[DIRECTIONS]; /* the same for row_flow() */
	enum accuracy flow_peak_accuracy[DIRECTIONS];
	struct psn_total sq_psns;
	struct psn_total rq_psns;
	uint64_t errors;
	struct cqe_error last_error;
	struct cqe_error root_error; /* the latest that was not a flush */
	struct progress progress;
	double waiting_seconds;	 /* as its connection has it; may be UNKNOWN */
	struct latency *latency; /* NULL unless it is collected, and the row has QPs */
	struct quality control_quality;
	struct control_figures control;
	struct ucx_figures *ucx; /* NULL unless the owner is known to use UCX */
};

/* A row in which nothing is known and nothing is counted. */
extern const struct row row_blank;

void row_free(struct row *row);
void row_count(struct row *row, enum op op, unsigned int bucket, uint64_t wrs, uint64_t bytes);
/* Gives the row its own copy of the figures. */
void row_set_control(struct row *row, const struct control_figures *figures);
/* Marks its sends as an estimate from a port's counters. */
void row_take_from_port(struct row *row);

/* Never NULL: an op that has no WRs has an empty histogram. */
const struct histogram *row_op(const struct row *row, enum op op);
/* These two cover every op but receives. */
uint64_t row_posted_wrs(const struct row *row);
uint64_t row_posted_bytes(const struct row *row);
/* The same, without those that only serve a protocol. */
uint64_t row_data_wrs(const struct row *row);
uint64_t row_data_bytes(const struct row *row);
uint64_t row_tx_bytes(const struct row *row);
uint64_t row_rx_bytes(const struct row *row);
const struct quality *row_quality(const struct row *row, enum op op);
/* The accuracy of the counts of posted WRs, which a port's counters do not give. */
enum accuracy row_wr_accuracy(const struct row *row);
/* The share of its WRs that were read: of the receives if `op` is OP_RECV, else of the rest. */
double row_coverage(const struct row *row, enum op op);

bool row_is_aside(const struct row *row);
/* It has the QPs that the RDMA core keeps on every port, for management datagrams. */
bool row_is_management(const struct row *row);
/* It has those, and they were not seen to do anything. */
bool row_is_background(const struct row *row);
/* Nothing happened, and no WR can have gone unnoticed. */
bool row_is_idle(const struct row *row);
/* It has no WRs, but nothing shows that the peer left its memory alone. */
bool row_may_be_target(const struct row *row);
/* It is idle, and is known to have been no target either. Tables hide only such rows. */
bool row_is_known_idle(const struct row *row);
/* It is idle, and has not sent packets, made calls or had WRs outstanding. */
bool row_is_quiet(const struct row *row);
/* It says nothing about how accurately traffic is counted, so totals do not ask it. */
bool row_is_silent(const struct row *row);
/* Whether its owner has QPs, in this row or in others. */
bool row_holds_qps(const struct row *row);
/* Whether `hist` has anything to say of it. */
bool row_has_histogram(const struct row *row, enum measure measure);

/* Adds `count` registrations to a bucket of the histogram of `measure`. */
void control_count(struct control_figures *figures, enum measure measure, unsigned int bucket,
		   uint64_t count);
/* The calls of every kind, including those that failed. */
uint64_t control_calls(const struct control_figures *figures);

#endif
