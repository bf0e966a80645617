/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finds the names of containers and pods in the files that Docker, Podman, containerd and CRI-O
 * keep. Those hold secrets too, so only the named keys are taken.
 */
#ifndef COLLECT_REGISTRY_TENANT_RUNTIME_H
#define COLLECT_REGISTRY_TENANT_RUNTIME_H

#include "model/tags.h"

/* Adds what it finds for the container in `tags`, whose id must be hex. */
void runtime_find_names(int root, struct tags *tags);

#endif
