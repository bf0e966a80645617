/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Decodes what recording/encode.c wrote into a snapshot. A failure sets `json->failed`. */
#ifndef RECORDING_DECODE_H
#define RECORDING_DECODE_H

#include "model/snapshot.h"
#include "recording/json_get.h"

void decode_row(struct json_reader *json, struct snapshot *snapshot, json_object *object);
void decode_origin(struct json_reader *json, struct snapshot *snapshot, json_object *object);
void decode_event(struct json_reader *json, struct snapshot *snapshot, json_object *object);
void decode_port(struct json_reader *json, struct snapshot *snapshot, json_object *object);

#endif
