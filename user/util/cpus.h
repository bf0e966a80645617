/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Sets of CPUs, in the two ways that the kernel writes them. */
#ifndef UTIL_CPUS_H
#define UTIL_CPUS_H

#include <stdbool.h>

/* The most that a kernel can be built for. */
#define MAX_CPUS 8192
/* Enough for the list or the mask of any real host; sysfs itself stops at a page. */
#define CPUS_TEXT_SIZE 4096

/* Laid out as sched_getaffinity() has it. */
struct cpus {
	unsigned long words[MAX_CPUS / (8 * sizeof(long))];
};

/* Such as "0-3,8", and "ff,0000000f". Text that is neither gives the empty set. */
struct cpus cpus_from_list(const char *text);
struct cpus cpus_from_mask(const char *text);
/* As a list. Returns `text`. */
const char *cpus_format(char text[CPUS_TEXT_SIZE], const struct cpus *cpus);

bool cpus_overlap(const struct cpus *a, const struct cpus *b);
bool cpus_is_empty(const struct cpus *cpus);

#endif
