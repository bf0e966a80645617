/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Adding to a snapshot what record/encode.c made of its parts. The getter says if that failed. */
#ifndef REPLAY_DECODE_H
#define REPLAY_DECODE_H

#include "model/snapshot.h"
#include "replay/getter.h"

void decode_row(struct getter *getter, struct snapshot *snapshot, json_object *object);
void decode_origin(struct getter *getter, struct snapshot *snapshot, json_object *object);
void decode_incident(struct getter *getter, struct snapshot *snapshot, json_object *object);
void decode_port(struct getter *getter, struct snapshot *snapshot, json_object *object);

#endif
