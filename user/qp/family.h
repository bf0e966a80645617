/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The processes that -p names, and their descendants. */
#ifndef QP_FAMILY_H
#define QP_FAMILY_H

#include "loader/maps.h"
#include "qp/owner.h"

struct family_bpf;

/* Names the processes of -p. Says which one is missing, if one is. */
int family_name_roots(struct owners *owners);

/* Names their descendants. With `maps`, later ones then arrive as EVENT_FORK. */
int family_follow(struct family_bpf **family, struct owners *owners, const struct maps *maps);
void family_forget(const struct family_bpf *family, const struct owner *owner);
void family_stop(struct family_bpf *family);

/* Without --children: tells the user, once for each, of descendants that hold QPs. */
void family_hint(struct owners *owners);

#endif
