// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The GPUs' links as text. */
#include "view/gpus.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"
#include "view/grid.h"

static const char *format_unknown(char *text)
{
	return memcpy(text, "-", sizeof("-"));
}

/* With no note, nothing is amiss: the figure has yet to be read. */
static enum accuracy accuracy_of_unknown(const struct gpu *gpu)
{
	return gpu->note[0] ? ACCURACY_UNSEEN : ACCURACY_EXACT;
}

const char *gpus_format_rate(char text[UNITS_SIZE], const struct gpu *gpu, int way)
{
	return column_format(text, gpu->rates[way],
			     gpu->rates[way] < 0 ? accuracy_of_unknown(gpu) : ACCURACY_EXACT,
			     UNIT_BIT_RATE, 1);
}

const char *gpus_format_links(char text[UNITS_SIZE], const struct gpu *gpu)
{
	if (gpu->links == UNKNOWN)
		return format_unknown(text);
	if (gpu->links_up == UNKNOWN)
		format_unknown(text);
	else
		snprintf(text, UNITS_SIZE, "%" PRId64, gpu->links_up);
	text_append(text, UNITS_SIZE, "/%" PRId64, gpu->links);
	return text;
}

const char *gpus_format_busy(char text[UNITS_SIZE], const struct gpu *gpu)
{
	if (gpu->busy_percent == UNKNOWN)
		return format_unknown(text);
	snprintf(text, UNITS_SIZE, "%" PRId64 "%%", gpu->busy_percent);
	return text;
}

const char *gpus_format_sum(char text[UNITS_SIZE], const struct gpu *gpu, enum gpu_sum sum)
{
	const struct port_figure *figure = &gpu->sums[sum];
	enum unit unit = sum == GPU_ERRORS ? UNIT_COUNT : UNIT_SIZE;

	if (!figure->known)
		return column_format(text, UNKNOWN, accuracy_of_unknown(gpu), unit, 1);
	return column_format(text, (double)figure->value,
			     figure->partial ? ACCURACY_PARTIAL : ACCURACY_EXACT, unit, 1);
}

void gpus_print_warnings(const struct view *view, const struct gpu_list *gpus)
{
	char name[GPU_NAME_SIZE];

	for (const struct gpu *gpu = gpus->items; gpu < gpus->items + gpus->count; gpu++)
		if (gpu_has_lost_links(gpu))
			notes_print_wrapped(
				view, "!", "%s: %" PRId64 " of its usual %" PRId64 " links are up",
				gpu_name(name, gpu), gpu->links_up, gpu->usual_links_up);
}

static void add_mark(struct notes *notes, const struct gpu *gpu, const char *host, const char *cell)
{
	struct mark_cause cause = { .text = gpu->note[0] ? gpu->note :
							   "some readings are missing" };
	char name[NOTE_NAME_SIZE];

	gpu_name(name, gpu);
	if (host)
		text_append(name, sizeof(name), " on %s", host);
	notes_add(notes, mark_of_cell(cell), cause, NULL, gpu, name);
}

void gpus_add_mark(struct notes *notes, const struct gpu *gpu, bool with_errors)
{
	char text[UNITS_SIZE];

	add_mark(notes, gpu, NULL, gpus_format_rate(text, gpu, GPU_TX_BYTES));
	if (with_errors)
		add_mark(notes, gpu, NULL, gpus_format_sum(text, gpu, GPU_ERRORS));
}

void gpus_add_marks(struct notes *notes, const struct gpu_list *gpus)
{
	for (size_t i = 0; i < gpus->count; i++)
		gpus_add_mark(notes, &gpus->items[i], true);
}

enum {
	COLUMN_OF_PCI = 8,
	COLUMN_OF_MODEL,
	COLUMN_OF_UUID
};

/* The UUID goes first, then the address, and then the start of the model, which has the vendor. */
static void fit(struct grid *grid, int width)
{
	static const int spare[] = { COLUMN_OF_UUID, COLUMN_OF_PCI };
	int excess = -1 - width, *model = &grid->widths[COLUMN_OF_MODEL];

	for (size_t i = 0; grid->aligns[i]; i++)
		excess += grid->widths[i] + 1;
	for (size_t i = 0; i < ARRAY_SIZE(spare) && excess > 0; i++) {
		excess -= grid->widths[spare[i]] + 1;
		grid->widths[spare[i]] = 0;
	}
	*model = MAX(*model - MAX(excess, 0), (int)strlen("MODEL"));
}

void gpus_print(const struct view *view, const struct gpu_list *gpus)
{
	struct grid grid = { .aligns = "llrrrrrrlel" };
	char name[GPU_NAME_SIZE], text[UNITS_SIZE];
	struct notes notes = {};

	if (!gpus->count)
		return;
	grid_add_all(&grid,
		     "GPU\tLINKS\tUP\tRATE\t      TX\t      RX\t ERR\tBUSY\tPCI\tMODEL\tUUID");
	for (const struct gpu *gpu = gpus->items; gpu < gpus->items + gpus->count; gpu++) {
		grid_add(&grid, "%s", gpu_name(name, gpu));
		grid_add(&grid, "%s", name_of_gpu_link(gpu->link));
		grid_add(&grid, "%s", gpus_format_links(text, gpu));
		grid_add(&grid, "%s",
			 gpu->rate_bps < 0 ? "-" : units_bit_rate(text, (double)gpu->rate_bps / 8));
		for (int way = 0; way < DIRECTIONS; way++)
			grid_add(&grid, "%s", gpus_format_rate(text, gpu, way));
		grid_add(&grid, "%s", gpus_format_sum(text, gpu, GPU_ERRORS));
		grid_add(&grid, "%s", gpus_format_busy(text, gpu));
		grid_add(&grid, "%s", gpu->address);
		grid_add(&grid, "%s", gpu->model);
		grid_add(&grid, "%s", gpu->uuid);
	}
	fit(&grid, view->width);
	grid_print(&grid, view->out);
	gpus_print_warnings(view, gpus);
	gpus_add_marks(&notes, gpus);
	notes_print(&notes, view);
}

static bool is_worth_a_line(const struct gpu *gpu)
{
	for (int sum = 0; sum < GPU_SUMS; sum++)
		if (gpu->sums[sum].value)
			return true;
	return gpu_is_unseen(gpu);
}

void gpus_print_totals(const struct view *view, const struct gpu_list *gpus)
{
	struct grid grid = { .aligns = "lllrrrr" };
	char name[GPU_NAME_SIZE], text[UNITS_SIZE];
	struct notes notes = {};

	for (const struct gpu *gpu = gpus->items; gpu < gpus->items + gpus->count; gpu++) {
		if (!is_worth_a_line(gpu))
			continue;
		if (!grid.count) {
			fputs("\nGPUs' links, with all who used them:\n", view->out);
			grid_add_all(&grid, "HOST\tGPU\tLINKS\tUP\tTX BYTES\tRX BYTES\tERR");
		}
		grid_add(&grid, "%s", gpu->host ?: "");
		grid_add(&grid, "%s", gpu_name(name, gpu));
		grid_add(&grid, "%s", name_of_gpu_link(gpu->link));
		grid_add(&grid, "%s", gpus_format_links(text, gpu));
		for (int sum = 0; sum < GPU_SUMS; sum++) {
			grid_add(&grid, "%s", gpus_format_sum(text, gpu, sum));
			add_mark(&notes, gpu, view->has_hosts ? gpu->host : NULL, text);
		}
	}
	if (grid.count && !view->has_hosts)
		grid.widths[0] = 0;
	grid_print(&grid, view->out);
	notes_print(&notes, view);
}

bool gpus_describe_totals(char *text, size_t size, const struct gpu_list *gpus)
{
	char tx[UNITS_SIZE], rx[UNITS_SIZE];
	double sums[GPU_SUMS] = {};
	size_t used = 0, inexact = 0;

	for (const struct gpu *gpu = gpus->items; gpu < gpus->items + gpus->count; gpu++) {
		const struct port_figure *bytes = &gpu->sums[GPU_TX_BYTES];

		for (int sum = 0; sum < GPU_SUMS; sum++)
			sums[sum] += (double)gpu->sums[sum].value;
		used += bytes->value || gpu->sums[GPU_RX_BYTES].value;
		inexact += bytes->partial || !bytes->known;
	}
	snprintf(text, size, "%zu GPU%s sent %s%s and received %s", used, used == 1 ? "" : "s",
		 inexact ? "at least " : "", units_size(tx, sums[GPU_TX_BYTES]),
		 units_size(rx, sums[GPU_RX_BYTES]));
	if (sums[GPU_ERRORS] > 0)
		text_append(text, size, ", with %s error%s", units_count(tx, sums[GPU_ERRORS]),
			    sums[GPU_ERRORS] > 1 ? "s" : "");
	return used;
}
