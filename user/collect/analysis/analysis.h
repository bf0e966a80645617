/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What is concluded from a QP's counts and PSNs as an interval closes. None of it does I/O. */
#ifndef COLLECT_ANALYSIS_ANALYSIS_H
#define COLLECT_ANALYSIS_ANALYSIS_H

#include "collect/analysis/scaling.h"

/* When the interval closed, and what went wrong in it beyond this QP. */
struct interval_facts {
	uint64_t trace_start_ns;
	uint64_t closing_ns; /* when the queries for its report began */
	uint64_t now_ns;     /* its end, just before the counts were read */
	uint64_t read_ns;    /* when they all had been */
	reason_set lost;     /* why updates were lost that could have been any QP's */
	bool skipped[SIDES]; /* the kernel skipped a program of the source that counts that side */
};

/* The packets of WRs that were posted before a report, and had not been sent at its query. */
struct backlog {
	struct packets packets; /* `max` is INFINITY if unknown, negative if counts are awaited */
	reason_set unread;	/* why it may hold WRs that were not read */
	uint64_t wqebbs;	/* that have been read since any were missed */
	struct pace pace;
	uint64_t report_ns;
};

/* The packets by which a QP's receives and its receive PSN are apart at a report. */
struct arrivals {
	double incomplete; /* the most that are of a message which has yet to be received */
	double late;	   /* those that probably came between the query and the read */
	struct pace pace;
};

struct stall_state {
	struct outstanding outstanding; /* as last reported */
	uint64_t found_ns;
	uint64_t moved_ns;
	uint64_t stuck_ns;
};

/* How much of a buffer an I/O moves if it succeeds. */
enum io_extent {
	IO_WHOLE,
	IO_AT_MOST,
	IO_EXTENTS,
};

/* Memory that a storage client has registered, and the packets that all of it would take. */
struct io_size {
	double mrs;
	double bytes;
	double min_packets;
	double max_packets;
};

struct io_buffers {
	struct io_size of[IO_EXTENTS][DIRECTIONS];
	/*
	 * The packets of data and of replies that can still arrive for the commands so far. Those
	 * of missed replies are taken for data, so the buffers can be used up before then.
	 */
	double due_packets;
};

/* What is kept of a QP from one report to the next. It starts as zeros. */
struct qp_analysis {
	struct backlog backlog;
	struct arrivals arrivals;
	double early_packets; /* of receives that were counted before their PSNs were read */
	struct io_buffers *pending_io; /* a storage client's, whose packets have not arrived */
	struct stall_state stall;
};

/*
 * Judges a QP's interval, once its PSNs have been queried and its sources have counted. Gives
 * `row`, which starts blank, its WRs, packets, errors, accuracies, bounds and progress.
 */
void analysis_judge(struct qp *qp, struct qp_analysis *analysis, const struct interval_facts *facts,
		    struct row *row);
/* Moves on to the next interval, whether or not the QP was judged. */
void analysis_reported(struct qp *qp, const struct interval_facts *facts);
void analysis_clear(struct qp_analysis *analysis);

/* The rest are the steps of judging and moving on. */

struct quality accuracy_of_sends(const struct qp *qp, const struct interval_facts *facts);
struct quality accuracy_of_receives(const struct qp *qp, const struct interval_facts *facts);
void accuracy_reported(struct qp *qp, uint64_t now_ns);

/*
 * These two take a row with what was read, its accuracy so far and its packets. They check the
 * counts against the packets, add an estimate and its bounds, and return further reasons.
 */
reason_set sends_judge(struct qp *qp, struct backlog *backlog, const struct interval_facts *facts,
		       struct row *row);
reason_set receives_judge(const struct qp *qp, struct arrivals *arrivals,
			  const struct interval_facts *facts, struct row *row);

/*
 * Takes a row with its receives, and sets `passive`, and the credit that its packets imply. Returns
 * a reason if the receives lack bytes.
 */
reason_set passive_judge(const struct qp *qp, double *early_packets, struct row *row);

/* Replaces that credit for a storage client whose registrations say more, and sets `io_bytes`. */
void storage_judge(const struct qp *qp, struct io_buffers *pending, struct row *row);

/* Of all that a QP has been seen to receive. */
struct receive_totals {
	uint64_t count;
	uint64_t written; /* by writes with immediate */
	uint64_t empty;
	uint64_t unlike_cts; /* smaller or larger than any clear-to-send */
};

struct receive_totals protocol_receives(const struct qp *qp);
/* Whether it posts clear-to-send messages, and is answered by writes with immediate. */
bool protocol_is_receiver(const struct qp *qp);
/* Takes a row with its WRs, and says how many of them only serve NCCL's protocol. */
void protocol_judge(const struct qp *qp, struct row *row);

/* Takes a row with its accuracy and its packets, and sets `progress` and `active_qps`. */
void stall_judge(const struct qp *qp, struct stall_state *stall, struct row *row,
		 uint64_t closing_ns, uint64_t now_ns);

#endif
