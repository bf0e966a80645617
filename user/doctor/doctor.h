/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What can be seen on this host, why, and the fix. It probes no process and changes nothing. */
#ifndef DOCTOR_DOCTOR_H
#define DOCTOR_DOCTOR_H

#include "model/checkup.h"
#include "qp/registry.h"
#include "trace/tracer.h"

struct doctor {
	struct checkup *checkup;
	const struct trace_settings *settings;
	struct registry registry;
	bool has_listed; /* the registry has the QPs of the processes that the filter names */
};

/* Fails, having said why, only if a filter names what is not there. */
int doctor_examine(struct checkup *checkup, const struct trace_settings *settings);

/* Its parts, in order. */
void doctor_check_system(struct doctor *doctor);
void doctor_check_devices(struct doctor *doctor);
/* Loads the programs, if nothing has failed so far. */
void doctor_check_sources(struct doctor *doctor);
void doctor_check_processes(struct doctor *doctor);
/* How to get modules that have BTF. */
const char *doctor_btf_fix(void);

#endif
