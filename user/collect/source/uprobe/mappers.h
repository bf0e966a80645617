/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Tells when it is safe to attach a uprobe to a file, or to detach one. For either, the kernel
 * takes the mmap_lock of every process that maps the file, for writing, while it holds
 * dup_mmap_sem. If one of those locks is held, no process on the host can fork until it is
 * released.
 */
#ifndef COLLECT_SOURCE_UPROBE_MAPPERS_H
#define COLLECT_SOURCE_UPROBE_MAPPERS_H

#include <stdbool.h>
#include <stdint.h>

struct mappers;

int mappers_open(struct mappers **mappers);
void mappers_close(struct mappers *mappers);

/* What stands for an open file below. It is valid while the file is open, or has a uprobe. */
uint64_t mappers_identify(struct mappers *mappers, int fd);
/*
 * Whether no process that maps the file holds its lock for more than a moment. It takes no lock of
 * theirs. It is for jobs, since after a refusal it may watch for up to a second.
 */
bool mappers_are_quiet(struct mappers *mappers, uint64_t file);

#endif
