/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ports as JSON and CSV. The field names are a promise. */
#ifndef VIEW_PORT_DATA_H
#define VIEW_PORT_DATA_H

#include <json.h>

#include "view/view.h"

/* The report of `rdmasnoop ports`. */
void port_data_print(const struct view *view, const struct snapshot *snapshot);
/* One port, set against its owners. */
void port_data_put_account(json_object *object, const struct port *port);
/* Adds `ports`, each set against its owners, to an interval's heading. */
void port_data_put_accounts(json_object *heading, const struct snapshot *snapshot);
/* Likewise, but with their hosts, and no owners. */
void port_data_put_totals(json_object *heading, const struct snapshot *sum);

#endif
