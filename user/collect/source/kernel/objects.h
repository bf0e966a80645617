/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Each object that hooks a driver has a second build, which also times WRs. It has the same
 * programs and variables, so one skeleton serves both.
 */
#ifndef COLLECT_SOURCE_KERNEL_OBJECTS_H
#define COLLECT_SOURCE_KERNEL_OBJECTS_H

#include "host/bpf/maps.h"

/* These open the second if the maps for timing have been made. They return NULL, and set errno. */
struct kernel_bpf *kernel_object_open(const struct maps *maps);
struct kernel_nobtf_bpf *kernel_nobtf_object_open(const struct maps *maps);

#endif
