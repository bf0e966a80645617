// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The GPUs' links as JSON and CSV. They are apart from the ports, so that no sum has both. */
#include "view/json_gpus.h"

#include "view/gpus.h"
#include "view/json.h"
#include "view/json_put.h"

/* clang-format off */
static const char *const csv_columns[] = {
	"time", "host", "seconds", "gpu", "pci", "model", "uuid", "link_type", "links", "links_up",
	"rate_bps", "busy_percent", "tx_bytes", "rx_bytes", "errors", "partial", "note", NULL,
};
/* clang-format on */

json_object *json_put_gpu(json_object *object, const struct gpu *gpu)
{
	json_object *partial;

	put_number(object, "gpu", gpu->index);
	put_text(object, "pci", gpu->address);
	put_text(object, "model", gpu->model);
	put_text(object, "uuid", gpu->uuid);
	put_text(object, "link_type", name_of_gpu_link(gpu->link));
	put_number(object, "links", gpu->links);
	put_number(object, "links_up", gpu->links_up);
	put_number(object, "rate_bps", gpu->rate_bps);
	put_number(object, "busy_percent", gpu->busy_percent);
	put_seconds(object, "seconds", gpu->seconds > 0 ? gpu->seconds : UNKNOWN);
	for (int sum = 0; sum < GPU_SUMS; sum++)
		put_count(object, name_of_gpu_sum(sum), gpu->sums[sum].value, gpu->sums[sum].known);
	partial = put_array(object, "partial");
	for (int sum = 0; sum < GPU_SUMS; sum++)
		if (gpu->sums[sum].known && gpu->sums[sum].partial)
			append_text(partial, name_of_gpu_sum(sum));
	put_text(object, "note", gpu->note);
	return object;
}

void json_put_gpus(json_object *heading, const struct gpu_list *gpus, bool with_hosts)
{
	json_object *list = gpus->count ? put_array(heading, "gpus") : NULL;

	for (size_t i = 0; i < gpus->count; i++) {
		json_object *object = append_object(list);

		if (with_hosts)
			put_text(object, "host", gpus->items[i].host);
		json_put_gpu(object, &gpus->items[i]);
	}
}

void gpu_data_print_csv(const struct view *view, const struct snapshot *snapshot)
{
	json_object *report = new_report("ports", snapshot->time, view->host);
	json_object *rows = put_array(report, "rows");

	for (size_t i = 0; i < snapshot->gpus.count; i++)
		json_put_gpu(append_object(rows), &snapshot->gpus.items[i]);
	json_print_report(view, report, csv_columns);
}
