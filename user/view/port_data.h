/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ports as JSON and CSV. Field names never change. */
#ifndef VIEW_PORT_DATA_H
#define VIEW_PORT_DATA_H

#include <json.h>

#include "view/view.h"

/* The report of `rdmasnoop ports`. */
void port_data_print(const struct view *view, const struct snapshot *snapshot);
/* One port, with its accounted and unaccounted bytes. */
void port_data_put_account(json_object *object, const struct port *port);
/* Adds `ports`, each with its accounted and unaccounted bytes, to an interval's heading. */
void port_data_put_accounts(json_object *heading, const struct snapshot *snapshot);
/* Adds `ports` to the heading of totals, each with its host. */
void port_data_put_totals(json_object *heading, const struct snapshot *sum);

#endif
