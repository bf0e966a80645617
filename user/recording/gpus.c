// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/gpus.h"

#include <stdlib.h>
#include <string.h>

#include "recording/writer.h"
#include "util/util.h"
#include "view/json_gpus.h"
#include "view/json_put.h"

/* A reading that is shorter than this would give a rate that no number can hold. */
#define MIN_SECONDS 1e-6

/* An idle GPU has no seconds, and so is the same in each interval. */
static json_object *encode_gpu(struct gpu gpu)
{
	if (gpu_counts_later(&gpu))
		gpu.sums[GPU_TX_BYTES].known = gpu.sums[GPU_RX_BYTES].known = true;
	if (!gpu.sums[GPU_TX_BYTES].value && !gpu.sums[GPU_RX_BYTES].value)
		gpu.seconds = 0;
	return encode_without_nulls(json_put_gpu(new_object(), &gpu));
}

void encode_gpus(FILE *out, const struct gpu_list *gpus, char **written)
{
	json_object *list = new_array();
	const char *text;

	for (size_t i = 0; i < gpus->count; i++)
		json_object_array_add(list, encode_gpu(gpus->items[i]));
	text = format_object(list);
	if (*written ? strcmp(text, *written) != 0 : gpus->count > 0) {
		fprintf(out, ",\"gpus\":%s", text);
		free(*written);
		*written = must_have(strdup(text));
	}
	json_object_put(list);
}

static void decode_sums(struct json_reader *json, json_object *object, struct gpu *gpu)
{
	json_object *partial = get_typed(json, object, "partial", json_type_array);
	double seconds = get_seconds(json, object, "seconds");

	gpu->seconds = seconds < MIN_SECONDS ? 0 : seconds;
	for (int sum = 0; sum < GPU_SUMS; sum++) {
		struct port_figure *figure = &gpu->sums[sum];
		const char *name = name_of_gpu_sum(sum);

		figure->value = get_count(json, object, name);
		figure->known = get_has(object, name);
		for (size_t i = 0; i < get_length(partial); i++)
			figure->partial |= !strcmp(get_string(json, partial, i), name);
		if (sum < DIRECTIONS && figure->known && gpu->seconds > 0)
			gpu->rates[sum] = (double)figure->value / gpu->seconds;
	}
}

/* A type of link that is not known is a later release's. */
static void decode_gpu(struct json_reader *json, json_object *object, struct gpu_list *gpus)
{
	struct gpu gpu = gpu_blank;
	char type[PORT_WORD_SIZE];

	get_into(json, object, "link_type", type);
	while (gpu.link < GPU_LINK_KINDS && strcmp(type, name_of_gpu_link(gpu.link)) != 0)
		gpu.link++;
	if (gpu.link == GPU_LINK_KINDS)
		return;
	gpu.index = get_number(json, object, "gpu");
	json->failed |= gpu.index == UNKNOWN || gpu.index >= MAX_LINKED_GPUS ||
			(gpus->count && gpu.index <= gpus->items[gpus->count - 1].index);
	get_into(json, object, "pci", gpu.address);
	get_into(json, object, "model", gpu.model);
	get_into(json, object, "uuid", gpu.uuid);
	get_into(json, object, "note", gpu.note);
	gpu.links = get_number(json, object, "links");
	gpu.links_up = get_number(json, object, "links_up");
	gpu.rate_bps = get_number(json, object, "rate_bps");
	gpu.busy_percent = get_number(json, object, "busy_percent");
	decode_sums(json, object, &gpu);
	gpu_list_add(gpus, &gpu);
}

void decode_gpus(struct json_reader *json, json_object *interval, struct gpu_list *latest,
		 struct gpu_list *gpus)
{
	json_object *list = get_typed(json, interval, "gpus", json_type_array);

	if (list)
		gpu_list_clear(latest);
	for (size_t i = 0; i < get_length(list) && !json->failed; i++)
		decode_gpu(json, get_item(json, list, i, json_type_object), latest);
	if (json->failed)
		gpu_list_clear(latest);
	gpu_list_add_all(gpus, latest);
}
