/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Checks before tracing. Each failure is one line that names the cause and the fix. */
#ifndef COLLECT_PREFLIGHT_H
#define COLLECT_PREFLIGHT_H

#include "collect/registry/registry.h"

/* Names the processes of -p and opens netlink. With `tracing`, BPF has to be possible too. */
int preflight(struct registry *registry, const char *host_root, bool tracing);
/* Two of its parts. The first opens the host's files, and finds the processes of -p. */
int preflight_owners(struct registry *registry, const char *host_root);
int preflight_device_filter(const struct registry *registry);

#endif
