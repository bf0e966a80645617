/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ports for Prometheus. The names of the metrics and of their labels are a promise. */
#ifndef VIEW_PORT_METRICS_H
#define VIEW_PORT_METRICS_H

#include <stdio.h>

#include "model/snapshot.h"

/* What is not known has no series. */
void port_metrics_print(FILE *out, const struct snapshot *snapshot);

#endif
