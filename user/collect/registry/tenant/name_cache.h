/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Finds and caches the names of containers, pods and users, without asking a container daemon. A
 * name that is slow to come, from a file system or a name service, is left out until it has.
 */
#ifndef COLLECT_REGISTRY_TENANT_NAME_CACHE_H
#define COLLECT_REGISTRY_TENANT_NAME_CACHE_H

#include <stdint.h>
#include <stdio.h>
#include <sys/queue.h>
#include <sys/types.h>

#include "model/tags.h"
#include "util/index.h"

#define NAME_CACHE_USERS 64

struct cached_user {
	int64_t uid;
	char name[TAG_SIZE];
	struct job *lookup; /* NULL once the name is known */
};

struct name_cache {
	int root;
	bool foreign; /* `root` is not ours, so our name service is not the host's */
	struct index index;
	LIST_HEAD(, name_cache_entry) entries;
	struct cached_user users[NAME_CACHE_USERS];
};

/* Until it is opened, the cache finds no container's name. */
void name_cache_init(struct name_cache *name_cache);
/* `host_root` is NULL for our own. */
int name_cache_open(struct name_cache *name_cache, const char *host_root);
void name_cache_close(struct name_cache *name_cache);

/* Adds the names for the ids in `tags`. Returns false if a later call may add more. */
bool name_cache_name(struct name_cache *name_cache, struct tags *tags, pid_t member);
/* Sets `name`, to NULL if there is none. Returns false if a later call may know better. */
bool name_cache_user(struct name_cache *name_cache, int64_t uid, const char **name);
/* Forgets the containers and pods that nobody has asked about since the last call. */
void name_cache_expire(struct name_cache *name_cache);

struct enroot {
	ino_t mounts; /* the container's namespace; zero if the process is in none */
	char name[TAG_SIZE];
};

void enroot_set_tags(const struct enroot *enroot, struct tags *tags);

/* The rest but the last can block, and are for jobs. */

void enroot_find(struct enroot *enroot, pid_t thread);
/* Whether a list in the form of /proc/PID/mountinfo is a container's. Its name may be empty. */
bool enroot_read_mounts(FILE *mounts, char name[TAG_SIZE]);

/* Adds what it finds for the container in `tags`, whose id must be hex. */
void runtime_find_names(int root, struct tags *tags);

/* Adds what names it finds for the ids in `tags`. */
void kubelet_find_names(int root, struct tags *tags);

/* The nearest ancestor outside the container with this id: conmon, or a shim. Zero for none. */
pid_t ancestors_find_monitor(pid_t pid, const char *id);
/* Adds the container's name if the monitor is conmon, which has it among its arguments. */
void ancestors_read_conmon(pid_t monitor, struct tags *tags);
/* The oldest ancestor with the same mounts, which may be the process; zero if those are init's. */
pid_t ancestors_find_first(pid_t pid);

#endif
