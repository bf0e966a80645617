// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/registry/tenant/name_cache.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/root.h"
#include "model/cgroup.h"
#include "util/util.h"

/* A kubelet makes its links after the container has started. Some names never turn up. */
#define MIN_RETRY_NS (100 * NS_PER_MS)
#define MAX_RETRY_NS (30 * NS_PER_SECOND)

struct name_cache_entry {
	LIST_ENTRY(name_cache_entry) link;
	char key[TAG_SIZE];
	struct tags tags;
	uint64_t retry_ns;
	uint64_t pause_ns;
	bool used;
};

static int compare(const void *a, const void *b)
{
	return strcmp(((const struct name_cache_entry *)a)->key,
		      ((const struct name_cache_entry *)b)->key);
}

void name_cache_init(struct name_cache *name_cache)
{
	*name_cache = (struct name_cache){ .root = -1, .index.compare = compare };
	for (size_t i = 0; i < NAME_CACHE_USERS; i++)
		name_cache->users[i].uid = UNKNOWN;
}

int name_cache_open(struct name_cache *name_cache, const char *host_root)
{
	name_cache->foreign = host_root && strcmp(host_root, "/") != 0;
	name_cache->root = root_open(host_root ?: "/");
	return MIN(name_cache->root, 0);
}

void name_cache_expire(struct name_cache *name_cache)
{
	struct name_cache_entry *entry = LIST_FIRST(&name_cache->entries), *next;

	for (; entry; entry = next) {
		next = LIST_NEXT(entry, link);
		if (entry->used) {
			entry->used = false;
			continue;
		}
		index_remove(&name_cache->index, entry);
		LIST_REMOVE(entry, link);
		tags_clear(&entry->tags);
		free(entry);
	}
}

void name_cache_close(struct name_cache *name_cache)
{
	name_cache_expire(name_cache);
	name_cache_expire(name_cache);
	if (name_cache->root >= 0)
		close(name_cache->root);
	name_cache->root = -1;
}

/* Only hex ids appear in file names. LXC's ids are already names, and Apptainer's are pids. */
static bool has_hex_id(const struct tags *tags)
{
	return cgroup_id_is_hex(tags->of[TAG_CONTAINER_ID]);
}

static bool is_named(const struct tags *tags)
{
	return (!has_hex_id(tags) || tags->of[TAG_CONTAINER_NAME]) &&
	       (!tags->of[TAG_POD_UID] || (tags->of[TAG_POD_NAME] && tags->of[TAG_NAMESPACE]));
}

static void search_root(int root, struct tags *tags)
{
	if (tags->of[TAG_POD_UID])
		kubelet_find_names(root, tags);
	if (!is_named(tags) && has_hex_id(tags))
		runtime_find_names(root, tags);
}

/* The monitor sees the runtime's files where the host does not, as in a node of kind. */
static void search(const struct name_cache *name_cache, struct tags *tags, pid_t member)
{
	pid_t monitor;
	int root;

	search_root(name_cache->root, tags);
	if (is_named(tags) || !has_hex_id(tags))
		return;
	monitor = ancestors_find_monitor(member, tags->of[TAG_CONTAINER_ID]);
	root = monitor ? proc_open_root(monitor) : -1;
	if (root >= 0) {
		search_root(root, tags);
		close(root);
	}
	if (monitor && !is_named(tags))
		ancestors_read_conmon(monitor, tags);
}

static void offer_names(struct tags *to, const struct tags *from)
{
	for (int tag = TAG_CONTAINER_ID; tag <= TAG_NAMESPACE; tag++)
		tags_offer(to, tag, from->of[tag]);
}

static struct name_cache_entry *get_entry(struct name_cache *name_cache, const struct tags *tags)
{
	struct name_cache_entry like = { .pause_ns = MIN_RETRY_NS }, *entry;

	snprintf(like.key, sizeof(like.key), "%s/%s", tags->of[TAG_POD_UID] ?: "",
		 tags->of[TAG_CONTAINER_ID] ?: "");
	entry = index_find(&name_cache->index, &like);
	if (!entry) {
		entry = must_alloc(sizeof(*entry));
		*entry = like;
		offer_names(&entry->tags, tags);
		index_add(&name_cache->index, entry);
		LIST_INSERT_HEAD(&name_cache->entries, entry, link);
	}
	entry->used = true;
	return entry;
}

bool name_cache_name(struct name_cache *name_cache, struct tags *tags, pid_t member)
{
	struct name_cache_entry *entry;

	if (is_named(tags))
		return true;
	entry = get_entry(name_cache, tags);
	if (!is_named(&entry->tags) && entry->retry_ns <= clock_ns()) {
		search(name_cache, &entry->tags, member);
		entry->retry_ns = clock_ns() + entry->pause_ns;
		entry->pause_ns = MIN(2 * entry->pause_ns, MAX_RETRY_NS);
	}
	offer_names(tags, &entry->tags);
	return is_named(tags);
}

static const struct passwd *find_in_file(int root, uid_t uid)
{
	FILE *file = root_open_file(root, "/etc/passwd");
	const struct passwd *user = NULL;

	if (!file)
		return NULL;
	do
		user = fgetpwent(file);
	while (user && user->pw_uid != uid);
	fclose(file);
	return user;
}

const char *name_cache_user(struct name_cache *name_cache, int64_t uid)
{
	size_t slot = (size_t)uid % NAME_CACHE_USERS;

	if (uid == UNKNOWN)
		return NULL;
	if (name_cache->users[slot].uid != uid) {
		const struct passwd *user =
			name_cache->foreign ? find_in_file(name_cache->root, uid) : getpwuid(uid);

		name_cache->users[slot].uid = uid;
		string_copy(name_cache->users[slot].name, user ? user->pw_name : "");
	}
	return name_cache->users[slot].name[0] ? name_cache->users[slot].name : NULL;
}
