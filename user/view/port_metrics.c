// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/port_metrics.h"

#include <inttypes.h>

#include "util/util.h"
#include "view/exposition.h"

#define PREFIX METRIC_PREFIX "port_"

struct sample {
	FILE *out;
	const char *name;
	const struct port *port;
};

/* `labels` holds names and values in turn, and ends with NULL. */
static void print_sample(const struct sample *sample, uint64_t value, const char *const *labels)
{
	fprintf(sample->out, "%s{", sample->name);
	exposition_label(sample->out, "device", sample->port->device);
	fprintf(sample->out, ",port=\"%u\"", sample->port->number);
	for (; labels && *labels; labels += 2) {
		fputc(',', sample->out);
		exposition_label(sample->out, labels[0], labels[1]);
	}
	fprintf(sample->out, "} %" PRIu64 "\n", value);
}

static void print_directed(const struct sample *sample, int way, uint64_t value)
{
	print_sample(sample, value,
		     (const char *[]){ "direction", exposition_direction(way), NULL });
}

/* A total that lacks a part would seem to have been reset. */
static void print_totals(const struct sample *sample, const struct port_figure *totals)
{
	for (int way = 0; way < DIRECTIONS; way++)
		if (totals[way].known && !totals[way].partial)
			print_directed(sample, way, totals[way].value);
}

static void print_bytes(const struct sample *sample)
{
	print_totals(sample, &sample->port->totals[SUM_TX_BYTES]);
}

static void print_packets(const struct sample *sample)
{
	print_totals(sample, &sample->port->totals[SUM_TX_PACKETS]);
}

static void print_unaccounted(const struct sample *sample)
{
	for (int way = 0; way < DIRECTIONS; way++)
		if (sample->port->totals[way].known)
			print_directed(sample, way, sample->port->account.unaccounted_so_far[way]);
}

static void print_counters(const struct sample *sample)
{
	for (size_t i = 0; i < sample->port->counter_count; i++) {
		const struct counter *counter = &sample->port->counters[i];
		bool of_traffic = counter->sum < TRAFFIC_SUMS;
		const char *kind = of_traffic ? "traffic" : name_of_sum(counter->sum) ?: "other";

		if ((!of_traffic || counter->chosen) && counter_is_usable(counter))
			print_sample(
				sample, counter->value,
				(const char *[]){ "kind", kind, "counter", counter->name, NULL });
	}
}

static void print_unusable(const struct sample *sample)
{
	for (size_t i = 0; i < sample->port->counter_count; i++) {
		const struct counter *counter = &sample->port->counters[i];
		const char *reason = counter->state == COUNTER_STUCK  ? "stuck" :
				     counter->state == COUNTER_FAILED ? "unreadable" :
									"rate_limited";

		if (!counter_is_usable(counter))
			print_sample(sample, 1,
				     (const char *[]){ "counter", counter->name, "reason", reason,
						       NULL });
	}
}

static void print_active(const struct sample *sample)
{
	if (sample->port->state[0])
		print_sample(sample, port_is_active(sample->port), NULL);
}

static void print_rate(const struct sample *sample)
{
	if (sample->port->rate_bps != UNKNOWN)
		print_sample(sample, sample->port->rate_bps / 8, NULL);
}

static void print_info(const struct sample *sample)
{
	const struct port *port = sample->port;

	print_sample(sample, 1,
		     (const char *[]){ "state", port->state, "link_layer", port->link_layer,
				       "driver", port->driver, "netdev", port->netdev, NULL });
}

static const struct {
	const char *name;
	const char *type;
	const char *help;
	void (*print)(const struct sample *sample);
} families[] = {
	{ PREFIX "bytes_total", "counter", "Bytes as the port counts them, headers included.",
	  print_bytes },
	{ PREFIX "packets_total", "counter", "Packets as the port counts them.", print_packets },
	{ PREFIX "unaccounted_bytes_total", "counter",
	  "An estimate of the port's bytes that no owner accounts for.", print_unaccounted },
	{ PREFIX "statistic_total", "counter",
	  "The port's counters of drops, errors and congestion, and those of --counter.",
	  print_counters },
	{ PREFIX "statistic_unusable", "gauge",
	  "A counter that is left out, being stuck at its maximum, unreadable or rate_limited.",
	  print_unusable },
	{ PREFIX "active", "gauge", "Whether the port's state is ACTIVE.", print_active },
	{ PREFIX "rate_bytes_per_second", "gauge", "The link's rate in each direction.",
	  print_rate },
	{ PREFIX "info", "gauge", "The port's state, link layer, driver and interface.",
	  print_info },
};

void port_metrics_print(FILE *out, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		exposition_heading(out, families[i].name, families[i].type, families[i].help);
		for (size_t k = 0; k < snapshot->port_count; k++)
			families[i].print(
				&(struct sample){ out, families[i].name, &snapshot->ports[k] });
	}
}
