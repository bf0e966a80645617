/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Holds the links of all uprobes, and decides when one may be made or closed. Both happen in jobs,
 * only while the file's mappers are quiet, and on a budget. Any thread may call these.
 */
#ifndef COLLECT_SOURCE_UPROBE_LINKS_H
#define COLLECT_SOURCE_UPROBE_LINKS_H

#include <bpf/libbpf.h>

#include "util/job.h"

struct links;
/* The links that one job is making for a target. A target is a number from links_new_target(). */
struct link_series;

/* `share` is of the time, which cycles keep attaching and detaching to. Zero is no limit. */
int links_open(struct links **links, double share);
/*
 * Closes every link. Returns false if that is taking too long: then workers finish it, even after
 * this process has ended, and what the links were made from must not be freed.
 */
bool links_close(struct links *links);
uint64_t links_new_target(struct links *links);

/* Begin a series before its job starts, and end it in the job. */
struct link_series *links_begin(struct links *links, uint64_t target);
void links_end(struct link_series *series);
/* Waits until a link to the open file may be made. -ECANCELED if the target's are being removed. */
int links_await_turn(struct link_series *series, int fd);
/* Ends the turn, and keeps libbpf's link, or else the descriptor, unless that is negative. */
void links_end_turn(struct link_series *series, struct bpf_link *link, int fd);

/* Awaits a job of this target's for as long as it gets on. Returns false if it does not. */
bool links_await_job(struct links *links, uint64_t target, struct job *job);
/* Whether the target's links have been waiting a while for some process to release its lock. */
bool links_are_held_back(struct links *links, uint64_t target);

/* Starts to close the target's links, at once or in the next cycle. Not from within a job. */
void links_remove(struct links *links, uint64_t target, bool at_once);
bool links_are_leaving(struct links *links, uint64_t target);

/* What can wait is done for all processes together, in a cycle. */
bool links_cycle_is_due(struct links *links);
/* Begins one if the caller `has_work` for it, or if there are links to close. */
void links_begin_cycle(struct links *links, bool has_work);

#endif
