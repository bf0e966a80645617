/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Who sent how much to whom: the payload between each two owners, in the direction that it moved.
 */
#ifndef MODEL_MATRIX_H
#define MODEL_MATRIX_H

#include "model/join.h"

struct matrix_node {
	struct owner_identity owner;
	size_t number; /* its place among the nodes */
	bool is_recorded;
};

/* One of its two nodes is NULL if that end was not seen. */
struct matrix_cell {
	const struct matrix_node *from;
	const struct matrix_node *to;
	/* Of the end that was not seen, with no QPN. A QP that has no single peer has none. */
	struct endpoint address;
	const char *address_host;
	struct flow flow;
};

struct matrix {
	struct matrix_node *
		*nodes; /* by job and rank; those with no rank follow, by host and pid */
	size_t node_count;
	struct matrix_cell **cells; /* in the order of their nodes; none is known to be empty */
	size_t cell_count;
};

/* It points to the join's texts. If `is_damaged`, every cell is a lower bound. */
struct matrix matrix_build(const struct join *join, bool is_damaged);
/* Drops the RDMA core's own QPs, whose management datagrams are no job's payload. */
void matrix_drop_management(struct matrix *matrix);
void matrix_clear(struct matrix *matrix);
/* Whether it is of datagram or DC QPs, or a port's bytes, which the far end may have counted too.
 */
bool matrix_cell_is_unconnected(const struct matrix_cell *cell);

#endif
