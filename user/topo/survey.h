/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reading a host's topology from sysfs, and from netlink unless that is a copy. */
#ifndef TOPO_SURVEY_H
#define TOPO_SURVEY_H

#include "model/topology.h"
#include "trace/tracer.h"

/* Leaves NVLink unknown. Explains its failures. Clear the topology either way. */
int survey_take(struct topology *topology, const struct trace_settings *settings);

#endif
