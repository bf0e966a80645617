/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The GPUs' links as JSON. Field names never change. */
#ifndef VIEW_JSON_GPUS_H
#define VIEW_JSON_GPUS_H

#include <json.h>

#include "model/gpu.h"

/* Returns `object`. */
json_object *json_put_gpu(json_object *object, const struct gpu *gpu);
/* Adds `gpus`, if there are any. In totals each has its host. */
void json_put_gpus(json_object *heading, const struct gpu_list *gpus, bool with_hosts);

#endif
