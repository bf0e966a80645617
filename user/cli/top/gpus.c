// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A GPU has a line. Where that is too many, several go side by side, with fewer columns. */
#include "cli/top/screen.h"

#include <string.h>
#include <sys/param.h>

#include "cli/top/pen.h"
#include "util/util.h"
#include "view/gpus.h"

#define RATE_WIDTH 8
/* Without "b/s", which is then in the heading. */
#define SHORT_RATE_WIDTH 5
#define MIN_BAR 7
#define GAP 2

/* Zero leaves a column out. */
struct widths {
	int name, type, links, rate, bar, load, spark, errors, busy;
};

static int width_of_names(const struct gpu_list *gpus)
{
	char name[GPU_NAME_SIZE];

	return (int)strlen(gpu_name(name, &gpus->items[gpus->count - 1]));
}

/* Takes the room for `count` columns of that width, if it is left. Returns the width, or zero. */
static int take(int *left, int count, int width)
{
	if (*left < count * (width + 1))
		return 0;
	*left -= count * (width + 1);
	return width;
}

static struct widths share_width(int name, int all)
{
	struct widths widths = { .name = name };
	int left = all - name;

	widths.rate = take(&left, DIRECTIONS, RATE_WIDTH)		?:
			      take(&left, DIRECTIONS, SHORT_RATE_WIDTH) ?:
									  SHORT_RATE_WIDTH;
	widths.links = take(&left, 1, 5);
	widths.busy = take(&left, 1, 4);
	widths.errors = take(&left, 1, 5);
	widths.bar = take(&left, DIRECTIONS, MIN_BAR);
	widths.type = widths.bar ? take(&left, 1, 6) : 0;
	widths.spark = widths.bar ? take(&left, DIRECTIONS, 4) : 0;
	if (!widths.spark)
		return widths;
	widths.load = take(&left, DIRECTIONS, 4);
	left /= DIRECTIONS;
	widths.bar = MIN(MIN_BAR + left / 2, LONGEST_BAR);
	widths.spark = MIN(widths.spark + left - (widths.bar - MIN_BAR), HISTORY_LENGTH);
	return widths;
}

static void draw_headings(struct pen pen, const struct widths *widths)
{
	static const char *const rates[][DIRECTIONS] = { { "TX", "RX" }, { "TXb/s", "RXb/s" } };

	pen_put(&pen, widths->name, false, STYLE_HEADING, "GPU");
	pen_put(&pen, widths->type, false, STYLE_HEADING, "LINKS");
	pen_put(&pen, widths->links, true, STYLE_HEADING, "UP");
	for (int way = 0; way < DIRECTIONS; way++) {
		pen_put(&pen, widths->rate, true, STYLE_HEADING,
			rates[widths->rate < RATE_WIDTH][way]);
		pen_put(&pen, widths->bar, false, STYLE_HEADING, "OF LINK");
		pen_put(&pen, widths->load, true, STYLE_HEADING, "");
		pen_put(&pen, widths->spark, false, STYLE_HEADING, "PAST");
	}
	pen_put(&pen, widths->errors, true, STYLE_HEADING, "ERR");
	pen_put(&pen, widths->busy, true, STYLE_HEADING, "BUSY");
}

static void draw_gpu(struct pen pen, const struct widths *widths, const struct top_state *state,
		     const struct screen *screen, const struct gpu *gpu)
{
	enum style links = gpu_has_lost_links(gpu) ? STYLE_ALARM : STYLE_PLAIN;
	enum style errors = gpu->sums[GPU_ERRORS].value ? STYLE_ALARM : STYLE_PLAIN;
	char name[GPU_NAME_SIZE], text[UNITS_SIZE];
	const struct history *history = histories_find(&state->histories, gpu_name(name, gpu));

	pen_put(&pen, widths->name, false,
		links == STYLE_ALARM || errors == STYLE_ALARM ? STYLE_ALARM : STYLE_STRONG, name);
	pen_put(&pen, widths->type, false, STYLE_PLAIN, name_of_gpu_link(gpu->link));
	pen_put(&pen, widths->links, true, links, gpus_format_links(text, gpu));
	for (int way = 0; way < DIRECTIONS; way++) {
		enum style style = way == GPU_TX_BYTES ? STYLE_TX : STYLE_RX;

		gpus_format_rate(text, gpu, way);
		if (widths->rate < RATE_WIDTH)
			text[strcspn(text, "b")] = '\0';
		pen_put(&pen, widths->rate, true, STYLE_STRONG, text);
		pen_put_bar(&pen, widths->bar, style, gpu_load(gpu, way));
		pen_put_load(&pen, widths->load, gpu_load(gpu, way));
		pen_put_spark(&pen, widths->spark, style, screen, history->rates[way]);
	}
	pen_put(&pen, widths->errors, true, errors, gpus_format_sum(text, gpu, GPU_ERRORS));
	pen_put(&pen, widths->busy, true, STYLE_PLAIN, gpus_format_busy(text, gpu));
}

int gpus_min_lines(const struct top_state *state, const struct screen *screen)
{
	const struct gpu_list *gpus = &state->shown.gpus;
	int narrowest;

	/* A QP's page is short of room. */
	if (!gpus->count || (state->pane == PANE_ROWS && state->level == LEVEL_DETAIL))
		return 0;
	narrowest = width_of_names(gpus) + DIRECTIONS * (SHORT_RATE_WIDTH + 1) + GAP;
	return 1 + howmany((int)gpus->count, MAX((screen->width + GAP) / narrowest, 1));
}

int gpus_draw(const struct top_state *state, const struct screen *screen, struct notes *notes,
	      int y, int room)
{
	const struct gpu_list *gpus = &state->shown.gpus;
	int least = gpus_min_lines(state, screen), count = (int)gpus->count, across, lines, step;
	struct widths widths;

	if (!least || room < 1)
		return y;
	if (room < MAX(least, 2)) {
		terminal_put(y, 0, STYLE_FAINT, "The GPUs do not fit; `rdmasnoop ports` has them");
		return y + 1;
	}
	across = howmany(count, room - 1);
	lines = howmany(count, across);
	step = (screen->width + GAP) / across;
	widths = share_width(width_of_names(gpus), step - GAP);
	terminal_put_line(y, STYLE_HEADING, "");
	for (int i = 0; i < count; i++) {
		struct pen pen = { y, i / lines * step };

		if (i % lines == 0)
			draw_headings(pen, &widths);
		pen.y += 1 + i % lines;
		draw_gpu(pen, &widths, state, screen, &gpus->items[i]);
		gpus_add_mark(notes, &gpus->items[i], widths.errors);
	}
	return y + 1 + lines;
}
