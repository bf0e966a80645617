/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Encodes the parts of a snapshot for a recording. recording/decode.c is the inverse. */
#ifndef RECORDING_ENCODE_H
#define RECORDING_ENCODE_H

#include <json.h>

#include "model/snapshot.h"

/* Each is for the caller to release. */
json_object *encode_row(const struct row *row);
json_object *encode_origin(const struct origin *origin);
json_object *encode_event(const struct rdma_event *event, const char *host);
json_object *encode_ports(const struct snapshot *snapshot);

#endif
