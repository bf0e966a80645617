/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds the names of pods and containers in the names of a kubelet's log files. It opens none. */
#ifndef COLLECT_REGISTRY_TENANT_KUBELET_H
#define COLLECT_REGISTRY_TENANT_KUBELET_H

#include "model/tags.h"

/* Adds what names it finds for the ids in `tags`. */
void kubelet_find_names(int root, struct tags *tags);

#endif
