/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A QP's attributes, and the two ends that a failure shows, from a recording. */
#ifndef RECORDING_QP_END_H
#define RECORDING_QP_END_H

#include "model/event.h"
#include "recording/json_get.h"

/* `object` may be NULL. */
struct qp_attributes decode_attributes(struct json_reader *json, json_object *object);
/* The event has its identity. It gets no comparison unless the object has one. */
void decode_comparison(struct json_reader *json, json_object *object, struct rdma_event *event);

#endif
