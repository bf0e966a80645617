// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/gpu.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

const struct gpu gpu_blank = { .links = UNKNOWN,
			       .links_up = UNKNOWN,
			       .usual_links_up = UNKNOWN,
			       .rate_bps = UNKNOWN,
			       .busy_percent = UNKNOWN,
			       .rates = { UNKNOWN, UNKNOWN } };

struct gpu *gpu_list_add(struct gpu_list *list, const struct gpu *gpu)
{
	list->items = must_grow(list->items, list->count, sizeof(*gpu));
	list->items[list->count] = *gpu;
	return &list->items[list->count++];
}

void gpu_list_add_all(struct gpu_list *list, const struct gpu_list *from)
{
	for (size_t i = 0; i < from->count; i++)
		gpu_list_add(list, &from->items[i]);
}

void gpu_list_clear(struct gpu_list *list)
{
	free(list->items);
	*list = (struct gpu_list){};
}

static int compare_gpus(const void *first, const void *second)
{
	const struct gpu *a = first, *b = second;

	return strverscmp(a->host ?: "", b->host ?: "") ?: COMPARE(a->index, b->index);
}

static struct gpu *find(const struct gpu_list *list, const struct gpu *like)
{
	return list->count ? bsearch(like, list->items, list->count, sizeof(*like), compare_gpus) :
			     NULL;
}

static void add_sums(struct gpu *gpu, const struct gpu *other)
{
	bool either_counts_later = gpu_counts_later(gpu) || gpu_counts_later(other);

	gpu->seconds += other->seconds;
	for (int sum = 0; sum < GPU_SUMS; sum++) {
		struct port_figure *figure = &gpu->sums[sum];
		const struct port_figure *more = &other->sums[sum];

		figure->value += more->value;
		figure->partial |=
			more->partial || (figure->known != more->known && !either_counts_later);
		figure->known |= more->known;
		if (sum < DIRECTIONS && figure->known && gpu->seconds > 0)
			gpu->rates[sum] = (double)figure->value / gpu->seconds;
	}
	if (!gpu->note[0])
		string_copy(gpu->note, other->note);
}

void gpu_list_add_earlier(struct gpu_list *list, const struct gpu_list *earlier)
{
	for (size_t i = 0; i < list->count; i++) {
		struct gpu *gpu = &list->items[i];
		const struct gpu *former = find(earlier, gpu);

		if (former && !gpu_is_unseen(gpu))
			add_sums(gpu, former);
	}
}

void gpu_list_add_later(struct gpu_list *totals, const struct gpu_list *later)
{
	for (size_t i = 0; i < later->count; i++) {
		struct gpu latest = later->items[i], *total = find(totals, &latest);

		/* The one is of a moment, and a recording has the other only for busy GPUs. */
		latest.busy_percent = UNKNOWN;
		latest.seconds = 0;
		if (!total) {
			gpu_list_add(totals, &latest);
			qsort(totals->items, totals->count, sizeof(latest), compare_gpus);
			continue;
		}
		add_sums(&latest, total);
		if (latest.links_up == UNKNOWN) {
			latest.links_up = total->links_up;
			latest.rate_bps = total->rate_bps;
		}
		*total = latest;
	}
}

void gpu_list_mark_partial(struct gpu_list *list, const char *why)
{
	for (size_t i = 0; i < list->count; i++) {
		struct gpu *gpu = &list->items[i];

		for (int sum = 0; sum < GPU_SUMS; sum++)
			gpu->sums[sum].partial = true;
		if (!gpu->note[0])
			string_copy(gpu->note, why);
	}
}

bool gpu_counts_later(const struct gpu *gpu)
{
	return !gpu->sums[GPU_TX_BYTES].known && !gpu->note[0];
}

bool gpu_is_unseen(const struct gpu *gpu)
{
	return !gpu->sums[GPU_TX_BYTES].known && gpu->note[0];
}

double gpu_load(const struct gpu *gpu, int way)
{
	return gpu->rates[way] < 0 || gpu->rate_bps <= 0 ?
		       UNKNOWN :
		       8 * gpu->rates[way] / (double)gpu->rate_bps;
}

bool gpu_has_lost_links(const struct gpu *gpu)
{
	return gpu->links_up != UNKNOWN && gpu->links_up < gpu->usual_links_up;
}

const char *gpu_name(char text[GPU_NAME_SIZE], const struct gpu *gpu)
{
	snprintf(text, GPU_NAME_SIZE, "GPU%" PRId64, gpu->index);
	return text;
}

const char *name_of_gpu_link(enum gpu_link link)
{
	return link == GPU_NVLINK ? "NVLink" : "XGMI";
}

const char *name_of_gpu_sum(enum gpu_sum sum)
{
	return name_of_sum(sum == GPU_ERRORS ? SUM_ERRORS : (enum port_sum)sum);
}
