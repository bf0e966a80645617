// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/levels.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/util.h"

struct part {
	struct level *level;
	double rates[DIRECTIONS];
};

struct parts {
	struct part *items;
	size_t count;
};

static void change(struct levels *levels, const struct part *part, int sign)
{
	struct level *level = part->level;

	level->parts += sign;
	/* Rounding errors must not leave a small rate behind. */
	for (int way = 0; way < DIRECTIONS; way++)
		level->rates[way] =
			level->parts ? MAX(level->rates[way] + sign * part->rates[way], 0) : 0;
	if (level->changed)
		return;
	level->changed = true;
	levels->changed = must_grow(levels->changed, levels->changed_count, sizeof(struct level *));
	levels->changed[levels->changed_count++] = level;
}

static void report_changes(struct levels *levels)
{
	for (size_t i = 0; i < levels->changed_count; i++) {
		levels->changed[i]->changed = false;
		levels->on_change(levels->context, levels->changed[i], levels->now_ns);
	}
	levels->changed_count = 0;
}

void levels_begin(struct levels *levels, const struct frame *frame)
{
	struct parts *parts;

	if (frame->start_ns != levels->now_ns)
		report_changes(levels);
	levels->now_ns = frame->start_ns;
	for (; levels->file_count <= frame->file; levels->file_count++) {
		levels->files = must_grow(levels->files, levels->file_count, sizeof(*parts));
		levels->files[levels->file_count] = (struct parts){};
	}
	parts = &levels->files[frame->file];
	while (parts->count)
		change(levels, &parts->items[--parts->count], -1);
}

void levels_add(struct levels *levels, const struct frame *frame, struct level *level,
		const double *rates)
{
	struct parts *parts = &levels->files[frame->file];

	parts->items = must_grow(parts->items, parts->count, sizeof(struct part));
	parts->items[parts->count] =
		(struct part){ level, { rates[SUM_TX_BYTES], rates[SUM_RX_BYTES] } };
	change(levels, &parts->items[parts->count++], 1);
}

void levels_finish(struct levels *levels)
{
	report_changes(levels);
	for (size_t i = 0; i < levels->file_count; i++)
		free(levels->files[i].items);
	free(levels->files);
	free(levels->changed);
}
