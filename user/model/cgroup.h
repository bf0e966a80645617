/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds containers, pods and jobs in cgroup paths. `text` has the form of /proc/PID/cgroup. */
#ifndef MODEL_CGROUP_H
#define MODEL_CGROUP_H

#include "model/tags.h"

#define RUNTIME_APPTAINER "apptainer"
#define RUNTIME_CONTAINERD "containerd"
#define RUNTIME_DOCKER "docker"
#define RUNTIME_ENROOT "enroot"
#define RUNTIME_PODMAN "podman"

/* Sets, in empty tags, the ids of the container, the pod and the job that the paths name. */
void cgroup_read(struct tags *tags, const char *text);
/* Whether the container's id is the usual 64 hex digits, and not a name or a pid. */
bool cgroup_id_is_hex(const char *id);

/* Whether the process is in or below `path`, which may start at /sys/fs/cgroup. */
bool cgroup_is_under(const char *text, const char *path);

/*
 * Appends a line to `*text`, which may be NULL, from a path's components. They come innermost
 * first, each terminated, in `size` bytes.
 */
void cgroup_append(char **text, const char *components, size_t size);

#endif
