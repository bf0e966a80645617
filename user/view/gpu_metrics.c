// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The GPUs' links as Prometheus's metrics. None has a port's name or labels. */
#include "view/gpus.h"

#include <inttypes.h>

#include "util/util.h"
#include "view/prometheus.h"

struct sample {
	FILE *out;
	const char *name;
	const struct gpu *gpu;
};

static void begin_line(const struct sample *sample)
{
	fprintf(sample->out, "rdmasnoop_%s{gpu=\"%" PRId64 "\"", sample->name, sample->gpu->index);
}

static void print_gauge(const struct sample *sample, int64_t value, double divisor)
{
	if (value == UNKNOWN)
		return;
	begin_line(sample);
	fprintf(sample->out, "} %.15g\n", (double)value / divisor);
}

/* `direction` may be NULL. */
static void print_total(const struct sample *sample, enum gpu_sum sum, const char *direction)
{
	if (!sample->gpu->totals[sum].known)
		return;
	begin_line(sample);
	if (direction)
		put_label(sample->out, "direction", direction);
	fprintf(sample->out, "} %" PRIu64 "\n", sample->gpu->totals[sum].value);
}

static void print_bytes(const struct sample *sample)
{
	print_total(sample, GPU_TX_BYTES, "tx");
	print_total(sample, GPU_RX_BYTES, "rx");
}

static void print_errors(const struct sample *sample)
{
	print_total(sample, GPU_ERRORS, NULL);
}

static void print_links(const struct sample *sample)
{
	print_gauge(sample, sample->gpu->links, 1);
}

static void print_links_up(const struct sample *sample)
{
	print_gauge(sample, sample->gpu->links_up, 1);
}

static void print_rate(const struct sample *sample)
{
	print_gauge(sample, sample->gpu->rate_bps, 8);
}

static void print_busy(const struct sample *sample)
{
	print_gauge(sample, sample->gpu->busy_percent, 100);
}

static void print_unseen(const struct sample *sample)
{
	print_gauge(sample, gpu_is_unseen(sample->gpu), 1);
}

static void print_info(const struct sample *sample)
{
	const struct gpu *gpu = sample->gpu;

	begin_line(sample);
	put_label(sample->out, "pci", gpu->address);
	put_label(sample->out, "model", gpu->model);
	put_label(sample->out, "uuid", gpu->uuid);
	put_label(sample->out, "link_type", name_of_gpu_link(gpu->link));
	fputs("} 1\n", sample->out);
}

static const struct {
	const char *name;
	const char *type;
	void (*print)(const struct sample *sample);
	const char *help;
} metrics[] = {
	{ "gpu_link_bytes_total", "counter", print_bytes,
	  "Bytes on all of the GPU's NVLinks or XGMI links." },
	{ "gpu_link_errors_total", "counter", print_errors,
	  "CRC errors, replays and recoveries on those links." },
	{ "gpu_link_rate_bytes_per_second", "gauge", print_rate,
	  "The rate of the links that are up, in each direction." },
	{ "gpu_link_unseen", "gauge", print_unseen,
	  "Whether the links' bytes cannot be read; `rdmasnoop ports` says why." },
	{ "gpu_links", "gauge", print_links, "How many links the GPU has." },
	{ "gpu_links_up", "gauge", print_links_up, "How many of them are up." },
	{ "gpu_busy_ratio", "gauge", print_busy, "The share of the time that the GPU was busy." },
	{ "gpu_info", "gauge", print_info, "The GPU's PCI address, model, UUID and type of link." },
};

void gpu_metrics_print(FILE *out, const struct gpu_list *gpus)
{
	for (size_t i = 0; gpus->count && i < ARRAY_SIZE(metrics); i++) {
		print_heading(out, metrics[i].name, metrics[i].type, metrics[i].help);
		for (size_t k = 0; k < gpus->count; k++)
			metrics[i].print(&(struct sample){ out, metrics[i].name, &gpus->items[k] });
	}
}
