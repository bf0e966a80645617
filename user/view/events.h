/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Incidents, a line for each. */
#ifndef VIEW_EVENTS_H
#define VIEW_EVENTS_H

#include <json.h>

#include "view/view.h"

void events_print_heading(const struct view *view);
/* A hint goes on a line of its own. */
void events_print(const struct view *view, const struct rdma_event *event);
/* For a screen that says whose it is: without that, and within the view's width. */
void events_print_wrapped(const struct view *view, const struct rdma_event *event);
/* For the caller to release. */
json_object *events_json(const struct rdma_event *event, const char *host);

#endif
