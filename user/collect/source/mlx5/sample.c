// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What has been read of a queue since the last report, and that scaled up for the rest. No I/O. */
#include "collect/source/mlx5/queue.h"

#include <stdlib.h>

#include "util/util.h"

struct amount *sample_add(struct sample *sample, uint32_t kind, uint32_t index, uint64_t bytes)
{
	size_t i = 0;

	while (i < sample->count &&
	       (sample->cells[i].kind != kind || sample->cells[i].index != index))
		i++;
	if (i == sample->count) {
		sample->cells = must_resize(sample->cells, ++sample->count, sizeof(*sample->cells));
		sample->cells[i] = (struct sample_cell){ .kind = kind, .index = index };
	}
	sample->cells[i].latest.count++;
	sample->cells[i].latest.bytes += (double)bytes;
	return &sample->cells[i].latest;
}

static void add_times(struct amount *sum, struct amount more, double times)
{
	sum->count += more.count * times;
	sum->bytes += more.bytes * times;
	sum->wqebbs += more.wqebbs * times;
	sum->packets += more.packets * times;
}

void sample_end_poll(struct sample *sample, double weight, uint64_t time_ns)
{
	for (size_t i = 0; i < sample->count; i++) {
		struct sample_cell *cell = &sample->cells[i];
		double factor = cell->kind < OP_COUNT ? weight : 1;

		if (cell->latest.count > 0)
			cell->time_ns = time_ns;
		add_times(&cell->scaled, cell->latest, factor);
		add_times(&cell->read, cell->latest, 1);
		sample->unread += cell->latest.count * (factor - 1);
		cell->latest = (struct amount){};
	}
}

void sample_scale(struct sample *sample, double factor)
{
	for (size_t i = 0; i < sample->count; i++) {
		struct amount *scaled = &sample->cells[i].scaled;

		sample->unread += scaled->count * (factor - 1);
		add_times(scaled, *scaled, factor - 1);
	}
}

void sample_clear(struct sample *sample)
{
	free(sample->cells);
	*sample = (struct sample){};
}
