// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int endpoint_compare(const struct endpoint *a, const struct endpoint *b)
{
	return COMPARE(a->qpn, b->qpn) ?: COMPARE(a->lid, b->lid) ?: strcmp(a->gid, b->gid);
}

/* A process may change its name, but a kernel ULP has nothing else. */
int owner_identity_compare(const struct owner_identity *a, const struct owner_identity *b)
{
	if (a->pid == UNKNOWN && b->pid == UNKNOWN)
		return strcmp(a->comm, b->comm);
	return COMPARE(a->pid, b->pid) ?: COMPARE(a->start, b->start);
}

const char *owner_show_user(const struct owner_identity *owner, char room[TAG_SIZE])
{
	if (owner->tags.of[TAG_USER] || owner->uid == UNKNOWN)
		return owner->tags.of[TAG_USER] ?: "";
	snprintf(room, TAG_SIZE, "%" PRId64, owner->uid);
	return room;
}
