/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reports as JSON objects, which the caller releases. The field names are a promise. */
#ifndef VIEW_JSON_H
#define VIEW_JSON_H

#include <json.h>

#include "model/group.h"

json_object *json_interval(const struct snapshot *snapshot, const char *host,
			   const struct grouping *by);
json_object *json_hist(const struct snapshot *snapshot, const char *host,
		       const struct grouping *by);
json_object *json_qps(const struct snapshot *snapshot, const char *host);

#endif
