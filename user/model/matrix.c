// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/matrix.h"

#include <stdlib.h>
#include <string.h>

struct builder {
	struct matrix matrix;
	struct index nodes;
	struct index cells;
};

static int compare_owners(const void *first, const void *second)
{
	const struct owner_identity *a = first, *b = second;

	return strverscmp(a->host ?: "", b->host ?: "") ?: owner_identity_compare(a, b);
}

static int compare_places(const void *first, const void *second)
{
	const struct owner_identity *a = &(*(struct matrix_node *const *)first)->owner;
	const struct owner_identity *b = &(*(struct matrix_node *const *)second)->owner;
	int order = COMPARE(a->rank == UNKNOWN, b->rank == UNKNOWN);

	if (!order && a->rank != UNKNOWN)
		order = tags_compare(&a->tags, &b->tags, TAG_JOB_ID)	       ?:
				tags_compare(&a->tags, &b->tags, TAG_JOB_STEP) ?:
				COMPARE(a->rank, b->rank);
	return order ?: compare_owners(a, b);
}

/* An end that was not seen comes last. */
static int compare_nodes(const struct matrix_node *a, const struct matrix_node *b)
{
	return a && b ? COMPARE(a->number, b->number) : COMPARE(!a, !b);
}

static int compare_cells(const void *first, const void *second)
{
	const struct matrix_cell *a = first, *b = second;

	return compare_nodes(a->from, b->from)	   ?:
		       compare_nodes(a->to, b->to) ?:
						     endpoint_compare(&a->address, &b->address);
}

static int compare_cell_places(const void *a, const void *b)
{
	return compare_cells(*(struct matrix_cell *const *)a, *(struct matrix_cell *const *)b);
}

static struct matrix_node *node_of(struct builder *builder, const struct owner_identity *owner,
				   bool is_recorded)
{
	struct matrix *matrix = &builder->matrix;
	struct matrix_node like = { *owner, matrix->node_count, is_recorded };
	struct matrix_node *node = index_keep(&builder->nodes, &like, sizeof(like));

	if (node->number == matrix->node_count) {
		matrix->nodes =
			must_grow(matrix->nodes, matrix->node_count, sizeof(struct matrix_node *));
		matrix->nodes[matrix->node_count++] = node;
	}
	/* A process's rank may have been read only later. */
	if (is_recorded && (!node->is_recorded || node->owner.rank == UNKNOWN)) {
		node->owner = *owner;
		node->is_recorded = true;
	}
	return node;
}

/* A recorder also names the peers on its host that it does not record. */
static struct matrix_node *far_node_of(struct builder *builder, const struct end_total *end)
{
	const struct peer_owner *peer = &end->qp.peer_owner;
	struct owner_identity owner = { peer->pid, peer->start, UNKNOWN, peer->rank,
					.host = peer->host };

	if (end->peer)
		return node_of(builder, &end->peer->owner, true);
	tags_share_job(&owner.tags, &end->owner.tags);
	return peer->host ? node_of(builder, &owner, false) : NULL;
}

static void add_flow(struct builder *builder, const struct end_total *end, int way,
		     struct flow flow)
{
	struct matrix *matrix = &builder->matrix;
	struct matrix_cell like = { .address = ENDPOINT_UNKNOWN }, *cell;
	struct matrix_node *near, *far;

	/* What is within a port's bytes is in the cell of those. */
	if (flow_is_none(flow) || (end->is_within_port && !flow.bytes))
		return;
	near = node_of(builder, &end->owner, true);
	far = far_node_of(builder, end);
	like.from = way == SUM_TX_BYTES ? near : far;
	like.to = way == SUM_TX_BYTES ? far : near;
	if (!far) {
		like.address = end->qp.peer;
		like.address.qpn = UNKNOWN;
		like.address_host = end->qp.peer_host;
	}
	cell = index_keep(&builder->cells, &like, sizeof(like));
	cell->flow = flow_plus(cell->flow, flow);
	if (builder->cells.count > matrix->cell_count) {
		matrix->cells =
			must_grow(matrix->cells, matrix->cell_count, sizeof(struct matrix_cell *));
		matrix->cells[matrix->cell_count++] = cell;
	}
}

/* An end adds what its peer did to it. What it posted is added there, if that end was recorded. */
static void add_end(struct builder *builder, const struct end_total *end)
{
	struct credit credit = end_credit(end, true);

	for (int way = 0; way < DIRECTIONS; way++)
		add_flow(builder, end, way, credit.moved[way]);
	if (end->peer)
		return;
	add_flow(builder, end, SUM_TX_BYTES, posts_pushed(&end->posts));
	add_flow(builder, end, SUM_RX_BYTES, posts_pulled(&end->posts));
}

struct matrix matrix_build(const struct join *join, bool is_damaged)
{
	struct builder builder = { .nodes.compare = compare_owners,
				   .cells.compare = compare_cells };
	struct matrix *matrix = &builder.matrix;

	for (size_t i = 0; i < join_count(join); i++) {
		const struct end_total *end = join_end(join, i);

		if (end->is_selected || (end->peer && end->peer->is_selected))
			add_end(&builder, end);
	}
	index_forget(&builder.nodes);
	index_forget(&builder.cells);
	if (!matrix->cell_count)
		return *matrix;
	qsort(matrix->nodes, matrix->node_count, sizeof(struct matrix_node *), compare_places);
	for (size_t i = 0; i < matrix->node_count; i++)
		matrix->nodes[i]->number = i;
	qsort(matrix->cells, matrix->cell_count, sizeof(struct matrix_cell *), compare_cell_places);
	for (size_t i = 0; is_damaged && i < matrix->cell_count; i++)
		matrix->cells[i]->flow.missing = FLOW_UNBOUNDED;
	return *matrix;
}

static bool is_management(const struct matrix_node *node)
{
	return node && row_is_management(&(struct row){ .owner = node->owner });
}

void matrix_drop_management(struct matrix *matrix)
{
	size_t cells = 0, nodes = 0;

	for (size_t i = 0; i < matrix->cell_count; i++) {
		if (is_management(matrix->cells[i]->from) || is_management(matrix->cells[i]->to))
			free(matrix->cells[i]);
		else
			matrix->cells[cells++] = matrix->cells[i];
	}
	for (size_t i = 0; i < matrix->node_count; i++) {
		matrix->nodes[i]->number = nodes;
		if (is_management(matrix->nodes[i]))
			free(matrix->nodes[i]);
		else
			matrix->nodes[nodes++] = matrix->nodes[i];
	}
	matrix->cell_count = cells;
	matrix->node_count = nodes;
}

void matrix_clear(struct matrix *matrix)
{
	for (size_t i = 0; i < matrix->node_count; i++)
		free(matrix->nodes[i]);
	for (size_t i = 0; i < matrix->cell_count; i++)
		free(matrix->cells[i]);
	free(matrix->nodes);
	free(matrix->cells);
	*matrix = (struct matrix){};
}

bool matrix_cell_is_unconnected(const struct matrix_cell *cell)
{
	return !(cell->from && cell->to) && !cell->address.gid[0] && cell->address.lid == UNKNOWN;
}
