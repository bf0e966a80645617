/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The probe source's work under --ucx: finding UCX in processes, and keeping probes on it. */
#ifndef COLLECT_SOURCE_UPROBE_UCX_H
#define COLLECT_SOURCE_UPROBE_UCX_H

#include "collect/source/uprobe/process.h"

struct ucx;

/* Says why, if it fails. */
int ucx_start(struct ucx **ucx, const struct processes *processes);
void ucx_stop(struct ucx *ucx);

/* Probes the processes that are due. Returns when the next will be, or zero. */
uint64_t ucx_poll(struct ucx *ucx);
/* An interval is closing. With the budget's lock, before the accounts start the next. */
void ucx_collect(struct ucx *ucx);
void ucx_forget(const struct ucx *ucx, struct process *process);

#endif
