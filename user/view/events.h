/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Events as text, one line each, and as JSON. */
#ifndef VIEW_EVENTS_H
#define VIEW_EVENTS_H

#include <json.h>

#include "view/view.h"

/* For top: leaves out the owner, and wraps to the view's width. */
void events_print_wrapped(const struct view *view, const struct rdma_event *event);
/* For the caller to release. */
json_object *events_json(const struct rdma_event *event, const char *host);

#endif
