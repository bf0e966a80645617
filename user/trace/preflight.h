/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Checks before tracing. Each failure is one line that names the cause and the fix. */
#ifndef TRACE_PREFLIGHT_H
#define TRACE_PREFLIGHT_H

#include "qp/registry.h"

/* Names the processes of -p and opens netlink. With `tracing`, BPF has to be possible too. */
int preflight(struct registry *registry, const char *host_root, bool tracing);

#endif
