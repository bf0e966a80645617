/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Finds and remembers the names of containers, pods and users. It asks no daemon of containers. */
#ifndef TENANT_ROSTER_H
#define TENANT_ROSTER_H

#include <stdint.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "model/tags.h"
#include "util/index.h"

#define ROSTER_USERS 64

struct roster {
	int root;
	bool foreign; /* `root` is not ours, so our name service is not the host's */
	struct index index;
	LIST_HEAD(, roster_entry) entries;
	struct {
		int64_t uid;
		char name[TAG_SIZE];
	} users[ROSTER_USERS];
};

/* A roster that is not open finds no container's name. */
void roster_init(struct roster *roster);
/* `host_root` is NULL for our own. */
int roster_open(struct roster *roster, const char *host_root);
void roster_close(struct roster *roster);

/* Adds the names for the ids in `tags`. Returns false if a later call may add more. */
bool roster_name(struct roster *roster, struct tags *tags, pid_t member);
/* NULL if it has none. */
const char *roster_user(struct roster *roster, int64_t uid);
/* Forgets the containers and pods that nobody has asked about since the last call. */
void roster_sweep(struct roster *roster);

#endif
