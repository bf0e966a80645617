// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/sources.h"

/* Each leaves alone the sends that one before it has claimed. */
const struct source *const sources_table[SOURCE_COUNT] = { &mlx5_source, &uprobe_source,
							   &kernel_source };

int sources_start(struct sources *sources, const struct source_settings *settings)
{
	int err = 0;

	for (size_t i = 0; i < SOURCE_COUNT && !err; i++)
		err = sources_table[i]->start(&sources->selves[i], settings);
	return err;
}

void sources_stop(struct sources *sources)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		if (sources->selves[i])
			sources_table[i]->stop(sources->selves[i]);
}

uint64_t sources_watch(struct sources *sources, struct qp *qp)
{
	uint64_t again_ns = 0;

	for (size_t i = 0; i < SOURCE_COUNT; i++)
		again_ns =
			source_earlier(again_ns, sources_table[i]->watch(sources->selves[i], qp));
	return again_ns;
}

uint64_t sources_poll(struct sources *sources)
{
	uint64_t again_ns = 0;

	for (size_t i = 0; i < SOURCE_COUNT; i++)
		if (sources_table[i]->poll)
			again_ns = source_earlier(again_ns,
						  sources_table[i]->poll(sources->selves[i]));
	return again_ns;
}

void sources_collect(struct sources *sources, bool last)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		if (sources_table[i]->collect)
			sources_table[i]->collect(sources->selves[i], last);
}

void sources_forget(struct sources *sources, struct owner *owner)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		if (sources_table[i]->forget)
			sources_table[i]->forget(sources->selves[i], owner);
}

uint64_t sources_take_skipped(struct sources *sources)
{
	uint64_t all = 0;

	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		uint64_t total = sources_table[i]->skipped ?
					 sources_table[i]->skipped(sources->selves[i]) :
					 0;

		sources->has_skipped[i] = total > sources->skipped[i];
		all += total - sources->skipped[i];
		sources->skipped[i] = total;
	}
	return all;
}

bool sources_has_skipped(const struct sources *sources, const struct source *source)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		if (sources_table[i] == source)
			return sources->has_skipped[i];
	return false;
}
