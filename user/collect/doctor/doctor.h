/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What can be seen on this host, why, and the fix. It sets no uprobe and changes nothing. */
#ifndef COLLECT_DOCTOR_DOCTOR_H
#define COLLECT_DOCTOR_DOCTOR_H

#include "collect/collect.h"
#include "collect/inventory.h"

struct doctor {
	struct doctor_report *report;
	const struct trace_settings *settings;
	struct inventory inventory;
	bool has_listed;       /* the registry has the QPs of the processes that the filter names */
	bool reads_rxe_queues; /* as the kernel source did when it was tried */
};

/* Its parts, in order. */
void doctor_check_devices(struct doctor *doctor);
/* Loads the programs, if nothing has failed so far. */
void doctor_check_sources(struct doctor *doctor);
void doctor_check_processes(struct doctor *doctor);
/* How to get modules that have BTF. */
const char *doctor_btf_fix(void);

#endif
