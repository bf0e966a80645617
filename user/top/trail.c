// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "top/trail.h"

#include <stdlib.h>
#include <string.h>

#include "util/util.h"

enum port_sum trail_sum(const struct port *port, int way)
{
	/* One that is only missing for now has been tried, and is partial. */
	bool has_bytes = port->sums[way].known || port->sums[way].partial;

	return has_bytes ? way : SUM_TX_PACKETS + way;
}

const struct trail *trails_find(const struct trails *trails, const struct port *port)
{
	char name[PORT_NAME_SIZE];

	port_name(name, port);
	for (size_t i = 0; i < trails->count; i++)
		if (!strcmp(trails->items[i].name, name))
			return &trails->items[i];
	return NULL;
}

void trails_extend(struct trails *trails, const struct snapshot *interval)
{
	struct trail *items = must_resize(NULL, interval->port_count, sizeof(*items));

	for (size_t i = 0; i < interval->port_count; i++) {
		const struct port *port = &interval->ports[i];
		const struct trail *former = trails_find(trails, port);

		port_name(items[i].name, port);
		for (int way = 0; way < DIRECTIONS; way++) {
			const struct port_figure *figure = &port->sums[trail_sum(port, way)];
			double *rates = items[i].rates[way];

			for (int k = 1; k < TRAIL_LENGTH; k++)
				rates[k - 1] = former ? former->rates[way][k] : UNKNOWN;
			rates[TRAIL_LENGTH - 1] =
				figure->known ? (double)figure->value / interval->seconds : UNKNOWN;
		}
	}
	free(trails->items);
	*trails = (struct trails){ items, interval->port_count };
}

void trails_clear(struct trails *trails)
{
	free(trails->items);
	*trails = (struct trails){};
}
