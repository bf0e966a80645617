// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The matrix as a shaded grid, with senders down the side. It has figures where they fit. Where not
 * even a character for each owner fits, a square stands for a block of owners.
 */
#include <inttypes.h>
#include <langinfo.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/names.h"
#include "view/grid.h"
#include "view/matrix.h"
#include "view/text.h"

#define SHADES 4
/* Each shade starts at this fraction of the next. */
#define SHADE_STEP 4.0
#define LARGEST_PAIRS 10
#define MAX_LISTED_OWNERS 32
/* A shade, a mark and a figure such as "512M", and a blank. */
#define FIGURE_WIDTH 7
#define LABEL_SIZE 48
#define TICK_SPACING 8
#define UNSEEN_LABEL "*"

struct picture {
	const struct view *view;
	const struct matrix *matrix;
	const char *const *shades; /* from none to the darkest */
	bool has_ranks;		   /* they alone tell the nodes apart */
	size_t block;		   /* the nodes in a row or a column */
	size_t blocks;
	size_t side; /* one more than `blocks` if some ends were not seen */
	int label_width;
	int square_width;
	struct flow *squares;
	double largest;
};

static bool ranks_are_unique(const struct matrix *matrix)
{
	for (size_t i = 0; i < matrix->node_count; i++)
		if (matrix->nodes[i]->owner.rank == UNKNOWN ||
		    (i && matrix->nodes[i]->owner.rank <= matrix->nodes[i - 1]->owner.rank))
			return false;
	return true;
}

/* A node's rank, or else its number in the list of owners. */
static const char *label_of_node(char text[LABEL_SIZE], const struct picture *picture, size_t node)
{
	if (picture->has_ranks)
		snprintf(text, LABEL_SIZE, "%" PRId64, picture->matrix->nodes[node]->owner.rank);
	else
		snprintf(text, LABEL_SIZE, "#%zu", node + 1);
	return text;
}

static const char *label_of(char text[LABEL_SIZE], const struct picture *picture, size_t block)
{
	return block == picture->blocks ? UNSEEN_LABEL :
					  label_of_node(text, picture, block * picture->block);
}

static bool has_unseen_ends(const struct matrix *matrix)
{
	for (size_t i = 0; i < matrix->cell_count; i++)
		if (!matrix->cells[i]->from || !matrix->cells[i]->to)
			return true;
	return false;
}

static void choose_size(struct picture *picture)
{
	size_t nodes = picture->matrix->node_count, extra = has_unseen_ends(picture->matrix), room;
	char label[LABEL_SIZE];

	picture->label_width = (int)strlen(label_of_node(label, picture, nodes - 1));
	room = MAX(picture->view->width - picture->label_width - 1, TICK_SPACING);
	picture->block = 1 + (nodes - 1) / (room - extra);
	picture->blocks = (nodes + picture->block - 1) / picture->block;
	picture->side = picture->blocks + extra;
	if (picture->side * FIGURE_WIDTH <= room && picture->label_width < FIGURE_WIDTH)
		picture->square_width = FIGURE_WIDTH;
	else
		picture->square_width = 2 * picture->side <= room ? 2 : 1;
}

static size_t block_of(const struct picture *picture, const struct matrix_node *node)
{
	return node ? node->number / picture->block : picture->blocks;
}

static void fill_squares(struct picture *picture)
{
	size_t count = picture->side * picture->side;

	picture->squares = must_alloc(count * sizeof(struct flow));
	for (size_t i = 0; i < picture->matrix->cell_count; i++) {
		const struct matrix_cell *cell = picture->matrix->cells[i];
		struct flow *square =
			&picture->squares[block_of(picture, cell->from) * picture->side +
					  block_of(picture, cell->to)];

		*square = flow_plus(*square, cell->flow);
	}
	for (size_t i = 0; i < count; i++)
		picture->largest = MAX(picture->largest, (double)picture->squares[i].bytes);
}

static double least_of_shade(const struct picture *picture, int shade)
{
	return shade > 1 ? picture->largest / pow(SHADE_STEP, SHADES + 1 - shade) : 0;
}

/* It counts estimates that a lower bound leaves out, or one such pair would blank its block. */
static const char *shade_of(const struct picture *picture, struct flow flow)
{
	int shade = SHADES;

	if (flow_is_none(flow))
		return picture->shades[0];
	if (!flow.bytes)
		return flow_accuracy(flow) == ACCURACY_ESTIMATED ? "-" : "?";
	while ((double)flow.bytes <= least_of_shade(picture, shade))
		shade--;
	return picture->shades[shade];
}

/* In at most four characters, with binary prefixes. */
static const char *short_size(char text[UNITS_SIZE], double bytes)
{
	const char *prefix = "BKMGTPE";

	for (; bytes >= 999.5 && prefix[1]; prefix++)
		bytes /= 1024;
	snprintf(text, UNITS_SIZE, bytes < 9.95 && *prefix != 'B' ? "%.1f%c" : "%.0f%c", bytes,
		 *prefix);
	return text;
}

static void print_square(const struct picture *picture, struct flow flow)
{
	const char *shade = shade_of(picture, flow);
	char size[UNITS_SIZE], figure[2 * UNITS_SIZE];
	FILE *out = picture->view->out;

	if (picture->square_width < FIGURE_WIDTH) {
		fprintf(out, "%s%s", shade, picture->square_width == 2 ? shade : "");
	} else if (!flow.bytes) {
		fprintf(out, "%*s%s", FIGURE_WIDTH - 1, "", shade);
	} else if (!flow_value(flow)) {
		fprintf(out, "%*s%s", FIGURE_WIDTH - 1, "?", shade);
	} else {
		snprintf(figure, sizeof(figure), "%s%s", column_mark(flow_accuracy(flow)),
			 short_size(size, (double)flow_value(flow)));
		fprintf(out, "%*s%s", FIGURE_WIDTH - 1, figure, shade);
	}
}

/* Where labels do not fit over every column, each starts over its own. */
static void print_ticks(const struct picture *picture)
{
	int width = picture->square_width, at = 0;
	int end = (int)picture->blocks * width,
	    spacing = MAX(TICK_SPACING, picture->label_width + 1);
	size_t step = (spacing + width - 1) / width;
	FILE *out = picture->view->out;
	char label[LABEL_SIZE];

	fprintf(out, "%*s", picture->label_width + 1, "");
	for (size_t i = 0; width == FIGURE_WIDTH && i < picture->side; i++)
		fprintf(out, "%*s", i ? width : width - 1, label_of(label, picture, i));
	for (size_t i = 0; width < FIGURE_WIDTH && i < picture->blocks; i += step)
		if ((int)i * width + picture->label_width < end)
			at += fprintf(out, "%*s%s", (int)i * width - at, "",
				      label_of(label, picture, i));
	if (width < FIGURE_WIDTH && picture->side > picture->blocks)
		fprintf(out, "%*s%s", end - at, "", UNSEEN_LABEL);
	fputc('\n', out);
}

static void print_squares(const struct picture *picture)
{
	FILE *out = picture->view->out;
	char label[LABEL_SIZE];

	fprintf(out, "Bytes from each %s at the left to each along the top",
		picture->has_ranks ? "rank" : "owner");
	if (picture->block > 1)
		fprintf(out, ", in blocks of %zu", picture->block);
	fputs(":\n", out);
	print_ticks(picture);
	for (size_t row = 0; row < picture->side; row++) {
		fprintf(out, "%*s ", picture->label_width, label_of(label, picture, row));
		for (size_t column = 0; column < picture->side; column++)
			print_square(picture, picture->squares[row * picture->side + column]);
		fputc('\n', out);
	}
}

static void print_legend(const struct picture *picture)
{
	FILE *out = picture->view->out;
	char size[UNITS_SIZE];

	fprintf(out, "%s none", picture->shades[0]);
	for (int shade = 1; picture->largest > 0 && shade <= SHADES; shade++)
		fprintf(out, "  %s to %s", picture->shades[shade],
			units_size(size, least_of_shade(picture, shade + 1)));
	fputc('\n', out);
}

static struct row row_of(const struct matrix_node *node)
{
	struct row row = { .owner = node->owner };

	if (!node->is_recorded)
		row.owner.tags = (struct tags){};
	return row;
}

/* Many ranks need no list. Of many other owners, the first of each row is listed. */
static void print_owners(const struct picture *picture)
{
	static const enum column columns[] = { COLUMN_RANK,	COLUMN_HOST, COLUMN_PID,
					       COLUMN_COMM,	COLUMN_JOB,  COLUMN_POD,
					       COLUMN_CONTAINER };
	const struct matrix *matrix = picture->matrix;
	struct grid grid = { .aligns = "rrlrllll" };
	bool is_used[ARRAY_SIZE(columns)] = {};
	char cell[CELL_SIZE];

	if (picture->has_ranks && matrix->node_count > MAX_LISTED_OWNERS)
		return;
	fputc('\n', picture->view->out);
	grid_add(&grid, "#");
	for (size_t k = 0; k < ARRAY_SIZE(columns); k++)
		grid_add(&grid, "%s", column_heading(columns[k]));
	for (size_t i = 0; i < matrix->node_count; i += picture->block) {
		struct row row = row_of(matrix->nodes[i]);

		grid_add(&grid, "%s", label_of_node(cell, picture, i));
		for (size_t k = 0; k < ARRAY_SIZE(columns); k++) {
			grid_add(&grid, "%s", column_cell(cell, columns[k], &row, 1));
			is_used[k] |= strcmp(cell, "-") != 0;
		}
	}
	for (size_t k = 0; k < ARRAY_SIZE(columns); k++)
		grid.widths[k + 1] *= is_used[k];
	if (picture->has_ranks)
		grid.widths[0] = 0;
	grid_fit(&grid, picture->view->width);
	grid_print(&grid, picture->view->out);
}

static void add_party(struct grid *grid, const struct picture *picture,
		      const struct matrix_cell *cell, const struct matrix_node *node)
{
	char text[CELL_SIZE] = "", address[ENDPOINT_NAME_SIZE];

	if (!node) {
		grid_add(grid, UNSEEN_LABEL " %s",
			 matrix_cell_is_unconnected(cell) ? "no single peer" :
							    name_endpoint(address, &cell->address));
		return;
	}
	text_append(text, sizeof(text), "%s%s", picture->has_ranks ? "rank " : "",
		    label_of_node(address, picture, node->number));
	if (!picture->has_ranks && node->owner.comm[0])
		text_append(text, sizeof(text), " %s", node->owner.comm);
	if (node->owner.pid != UNKNOWN)
		text_append(text, sizeof(text), ", pid %" PRId64, node->owner.pid);
	if (picture->view->has_hosts)
		text_append(text, sizeof(text), " on %s", node->owner.host);
	grid_add(grid, "%s", text);
}

static void print_largest(const struct picture *picture)
{
	const struct matrix_cell *largest[LARGEST_PAIRS + 1];
	struct grid grid = { .aligns = "llr" };
	char size[UNITS_SIZE];
	size_t count = 0;

	for (size_t i = 0; i < picture->matrix->cell_count; i++) {
		const struct matrix_cell *cell = picture->matrix->cells[i];
		size_t at = count;

		if (!flow_value(cell->flow))
			continue;
		for (; at && flow_value(largest[at - 1]->flow) < flow_value(cell->flow); at--)
			largest[at] = largest[at - 1];
		largest[at] = cell;
		count = MIN(count + 1, LARGEST_PAIRS);
	}
	if (!count)
		return;
	fputs("\nThe largest pairs:\n", picture->view->out);
	grid_add_all(&grid, "FROM\tTO\tBYTES");
	for (size_t i = 0; i < count; i++) {
		add_party(&grid, picture, largest[i], largest[i]->from);
		add_party(&grid, picture, largest[i], largest[i]->to);
		grid_add(&grid, "%s",
			 column_format(size, (double)flow_value(largest[i]->flow),
				       flow_accuracy(largest[i]->flow), UNIT_SIZE, 1));
	}
	grid_fit(&grid, picture->view->width);
	grid_print(&grid, picture->view->out);
}

static void print_notes(const struct view *view, const struct matrix *matrix)
{
	static const char *const meanings[][2] = {
		{ "~", "estimated, from samples or from packets" },
		{ ">", "at least, as one end was not counted in full" },
		{ "?", "unknown, as neither end was counted in full" },
		{ "-", "nothing in what was sampled" },
	};
	size_t counts[ARRAY_SIZE(meanings)] = {};
	char size[UNITS_SIZE];
	bool unrecorded = false, unconnected = false;

	for (size_t i = 0; i < matrix->cell_count; i++) {
		const struct matrix_cell *cell = matrix->cells[i];
		char mark = column_format(size, (double)flow_value(cell->flow),
					  flow_accuracy(cell->flow), UNIT_SIZE, 1)[0];

		for (size_t k = 0; k < ARRAY_SIZE(meanings); k++)
			counts[k] += mark == meanings[k][0][0];
		unconnected |= matrix_cell_is_unconnected(cell);
		unrecorded |= !(cell->from && cell->to) && !matrix_cell_is_unconnected(cell);
	}
	for (size_t k = 0; k < ARRAY_SIZE(meanings); k++)
		if (counts[k])
			notes_print_wrapped(view, meanings[k][0], "%s: %zu of the %zu pairs",
					    meanings[k][1], counts[k], matrix->cell_count);
	if (unrecorded || unconnected)
		notes_print_wrapped(
			view, UNSEEN_LABEL, "%s%s%s",
			unrecorded ?
				"ends that are in none of these recordings (record their hosts too)" :
				"",
			unrecorded && unconnected ? "; and " : "",
			unconnected ?
				"traffic with no single peer, such as that of UD and DC QPs, which counts at both of its ends" :
				"");
}

void matrix_print_text(const struct view *view, const struct matrix *matrix,
		       const struct snapshot *period)
{
	static const char *const blocks[] = { "·", "░", "▒", "▓", "█" };
	static const char *const letters[] = { ".", ":", "+", "#", "@" };
	struct picture picture = { view, matrix, .has_ranks = ranks_are_unique(matrix) };

	if (!totals_print_period(view, period))
		return;
	if (!matrix->cell_count) {
		fputs("No payload moved.\n", view->out);
		return;
	}
	picture.shades = strcmp(nl_langinfo(CODESET), "UTF-8") != 0 ? letters : blocks;
	choose_size(&picture);
	fill_squares(&picture);
	print_squares(&picture);
	print_legend(&picture);
	print_notes(view, matrix);
	print_owners(&picture);
	print_largest(&picture);
	free(picture.squares);
}
