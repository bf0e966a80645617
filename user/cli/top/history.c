// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each port's and each GPU's recent rates, for its sparklines. */
#include "cli/top/state.h"

#include <stdlib.h>
#include <string.h>

#include "util/util.h"

enum port_sum history_sum(const struct port *port, int way)
{
	/* A byte counter that failed only in this interval is marked partial. */
	bool has_bytes = port->is_member || port->sums[way].known || port->sums[way].partial;

	return has_bytes ? way : SUM_TX_PACKETS + way;
}

const struct history *histories_find(const struct histories *histories, const char *name)
{
	for (size_t i = 0; i < histories->count; i++)
		if (!strcmp(histories->items[i].name, name))
			return &histories->items[i];
	return NULL;
}

/* `history` has its name. */
static void extend(struct history *history, const struct histories *before, const double *latest)
{
	const struct history *former = histories_find(before, history->name);

	for (int way = 0; way < DIRECTIONS; way++) {
		for (int k = 1; k < HISTORY_LENGTH; k++)
			history->rates[way][k - 1] = former ? former->rates[way][k] : UNKNOWN;
		history->rates[way][HISTORY_LENGTH - 1] = latest[way];
	}
}

void histories_extend(struct histories *histories, const struct snapshot *interval)
{
	size_t count;
	const struct port **list = snapshot_list_ports(interval, &count);
	struct history *items = must_resize(NULL, count + interval->gpus.count, sizeof(*items));

	for (size_t i = 0; i < count; i++) {
		const struct port *port = list[i];
		double seconds = port_seconds(port, interval->seconds), rates[DIRECTIONS];

		for (int way = 0; way < DIRECTIONS; way++) {
			const struct port_figure *figure = &port->sums[history_sum(port, way)];

			rates[way] = figure->known ? (double)figure->value / seconds : UNKNOWN;
		}
		port_name(items[i].name, port);
		extend(&items[i], histories, rates);
	}
	for (size_t i = 0; i < interval->gpus.count; i++, count++) {
		gpu_name(items[count].name, &interval->gpus.items[i]);
		extend(&items[count], histories, interval->gpus.items[i].rates);
	}
	free(histories->items);
	*histories = (struct histories){ items, count };
	free(list);
}
