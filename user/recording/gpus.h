/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Writes and reads the GPUs of a recording's interval. Like ports, they are left out unchanged. */
#ifndef RECORDING_GPUS_H
#define RECORDING_GPUS_H

#include <stdio.h>

#include "model/gpu.h"
#include "recording/json_get.h"

/* Continues an interval's line. `written` starts as NULL, and is the caller's to free. */
void encode_gpus(FILE *out, const struct gpu_list *gpus, char **written);
/* Adds those of the interval to `gpus`. `latest` is kept from one interval to the next. */
void decode_gpus(struct json_reader *json, json_object *interval, struct gpu_list *latest,
		 struct gpu_list *gpus);

#endif
