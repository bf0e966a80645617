/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The processes that -p names, and their descendants. */
#ifndef COLLECT_DISCOVERY_CHILDREN_H
#define COLLECT_DISCOVERY_CHILDREN_H

#include "collect/registry/owner.h"
#include "host/bpf/maps.h"

struct children_bpf;

/* Marks the processes of -p as `named`. If one does not exist, logs that and fails. */
int children_name_roots(struct owners *owners);

/* Marks their descendants too. With `maps`, later ones then arrive as UPDATE_FORK. */
int children_follow(struct children_bpf **children, struct owners *owners, const struct maps *maps);
void children_forget(const struct children_bpf *children, const struct owner *owner);
void children_stop(struct children_bpf *children);

/* Without --children: tells the user, once for each, of descendants that hold QPs. */
void children_hint(struct owners *owners);

#endif
