/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reads the NVLinks and XGMI links of this host's GPUs. Needs no privilege. */
#ifndef COLLECT_GPU_GPUS_H
#define COLLECT_GPU_GPUS_H

#include "host/sysfs.h"
#include "model/settings.h"
#include "model/topology.h"

struct gpus;

/*
 * Takes the first reading of the topology's GPUs, and takes over `sysfs`. Returns NULL if none of
 * them could ever have such links, and the other functions accept that.
 */
struct gpus *gpus_open(const struct topology *topology, struct sysfs *sysfs,
		       const struct trace_settings *settings);
void gpus_close(struct gpus *gpus);

/* Has the GPUs read just before the report that is due then. Returns when to be called again. */
uint64_t gpus_poll(struct gpus *gpus, uint64_t report_ns);
/* Adds the GPUs, with what their readings so far have shown. Only the last report waits for one. */
void gpus_read(struct gpus *gpus, struct snapshot *snapshot, bool last);
/* Logs a message and fails if there is no GPU to show. */
int gpus_require_one(const struct gpus *gpus);

#endif
