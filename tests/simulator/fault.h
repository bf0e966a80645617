/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Choosing the victim, and striking it. */
#ifndef SIMULATOR_FAULT_H
#define SIMULATOR_FAULT_H

#include "job.h"

struct victim {
	struct rank *rank; /* one of these two, unless the job is healthy */
	struct nic *nic;
	int host;
	int unrecorded_host; /* may be UNKNOWN */
};

extern struct victim victim;

/* Returns false if the job has no such victim as the plan asks for. */
bool fault_choose_victim(void);
/* Call it between two collectives. `then` is called once the fault has begun. */
void fault_arm(void (*then)(void));
/* Whether that host has a QP whose peer is the victim's. */
bool fault_is_next_to(int host);

#endif
