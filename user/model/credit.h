/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * What really left a row's memory and arrived in it: its own WRs, and what its peers did to it. A
 * peer's posts are credited where they were counted. Elsewhere packets may give an estimate, and
 * so may the memory that a storage client registers.
 */
#ifndef MODEL_CREDIT_H
#define MODEL_CREDIT_H

#include "model/snapshot.h"

/* What a QP posted. */
struct posts {
	struct flow writes;
	struct flow sends;
	struct flow reads;
	bool has_written; /* ever, so the peer's receives may hold some of its writes' bytes */
	bool has_failed;
};

/* Zeros are none, as with flows. */
struct posts row_posts(const struct row *row);
void posts_add(struct posts *sum, const struct posts *more);
/* What they moved to the peer, and from it. */
struct flow posts_pushed(const struct posts *posts);
struct flow posts_pulled(const struct posts *posts);
struct flow row_receives(const struct row *row);

/* The row's own credit, or else what its receives and packets imply. */
struct credit row_credit(const struct row *row);
void credit_add(struct credit *sum, const struct credit *more);
/* Takes the peer's posts in place of what was known, wherever they say more. */
void credit_posts(struct credit *credit, struct flow receives, const struct posts *peer);
/* Some of it was lost. */
void credit_lower(struct credit *credit);

/* Credits each row that has a `peer_row`. */
void credit_rows(struct snapshot *snapshot);
/* Places the packets whose direction the reconciled ports' counters show. */
void credit_by_ports(struct snapshot *snapshot);

/* Notes in each port how much of what it has left unaccounted can be peers' reads and writes. */
void credit_allow_for_peers(struct snapshot *snapshot);

/* `way` is SUM_TX_BYTES for what left, and SUM_RX_BYTES for what arrived. */
struct flow row_flow(const struct row *row, int way);
/* The mark that what peers did, and not its receives, gives it. */
enum accuracy row_credit_accuracy(const struct row *row, int way);
/* Why it is not exact. */
reason_set row_flow_reasons(const struct row *row, int way);
/* The part of it that the row's own WRs moved, or that a port's bytes stand for. */
struct flow row_own_flow(const struct row *row, int way);
/* The whole without what only packets suggest, which is what a port is reconciled with. */
uint64_t row_counted_bytes(const struct row *row, int way);

#endif
