// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "tenant/roster.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "host/proc.h"
#include "host/root.h"
#include "tenant/cgroup.h"
#include "tenant/kubelet.h"
#include "tenant/lineage.h"
#include "tenant/runtime.h"
#include "util/util.h"

/* A kubelet makes its links after the container has started. Some names never turn up. */
#define FIRST_PAUSE_NS (100 * NS_PER_MS)
#define LONGEST_PAUSE_NS (30 * NS_PER_SECOND)

struct roster_entry {
	LIST_ENTRY(roster_entry) link;
	char key[TAG_SIZE];
	struct tags tags;
	uint64_t retry_ns;
	uint64_t pause_ns;
	bool asked;
};

static int compare(const void *a, const void *b)
{
	return strcmp(((const struct roster_entry *)a)->key, ((const struct roster_entry *)b)->key);
}

void roster_init(struct roster *roster)
{
	*roster = (struct roster){ .root = -1, .index.compare = compare };
	for (size_t i = 0; i < ROSTER_USERS; i++)
		roster->users[i].uid = UNKNOWN;
}

int roster_open(struct roster *roster, const char *host_root)
{
	roster->foreign = host_root && strcmp(host_root, "/") != 0;
	roster->root = root_open(host_root ?: "/");
	return MIN(roster->root, 0);
}

void roster_sweep(struct roster *roster)
{
	struct roster_entry *entry = LIST_FIRST(&roster->entries), *next;

	for (; entry; entry = next) {
		next = LIST_NEXT(entry, link);
		if (entry->asked) {
			entry->asked = false;
			continue;
		}
		index_remove(&roster->index, entry);
		LIST_REMOVE(entry, link);
		tags_clear(&entry->tags);
		free(entry);
	}
}

void roster_close(struct roster *roster)
{
	roster_sweep(roster);
	roster_sweep(roster);
	if (roster->root >= 0)
		close(roster->root);
	roster->root = -1;
}

/* Only these are names of files. LXC's ids are their own names, and Apptainer's are pids. */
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
static void search(const struct roster *roster, struct tags *tags, pid_t member)
{
	pid_t monitor;
	int root;

	search_root(roster->root, tags);
	if (is_named(tags) || !has_hex_id(tags))
		return;
	monitor = lineage_find_monitor(member, tags->of[TAG_CONTAINER_ID]);
	root = monitor ? proc_open_root(monitor) : -1;
	if (root >= 0) {
		search_root(root, tags);
		close(root);
	}
	if (monitor && !is_named(tags))
		lineage_read_conmon(monitor, tags);
}

static void offer_names(struct tags *to, const struct tags *from)
{
	for (int tag = TAG_CONTAINER_ID; tag <= TAG_NAMESPACE; tag++)
		tags_offer(to, tag, from->of[tag]);
}

static struct roster_entry *get_entry(struct roster *roster, const struct tags *tags)
{
	struct roster_entry like = { .pause_ns = FIRST_PAUSE_NS }, *entry;

	snprintf(like.key, sizeof(like.key), "%s/%s", tags->of[TAG_POD_UID] ?: "",
		 tags->of[TAG_CONTAINER_ID] ?: "");
	entry = index_find(&roster->index, &like);
	if (!entry) {
		entry = must_alloc(sizeof(*entry));
		*entry = like;
		offer_names(&entry->tags, tags);
		index_add(&roster->index, entry);
		LIST_INSERT_HEAD(&roster->entries, entry, link);
	}
	entry->asked = true;
	return entry;
}

bool roster_name(struct roster *roster, struct tags *tags, pid_t member)
{
	struct roster_entry *entry;

	if (is_named(tags))
		return true;
	entry = get_entry(roster, tags);
	if (!is_named(&entry->tags) && entry->retry_ns <= clock_ns()) {
		search(roster, &entry->tags, member);
		entry->retry_ns = clock_ns() + entry->pause_ns;
		entry->pause_ns = MIN(2 * entry->pause_ns, LONGEST_PAUSE_NS);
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

const char *roster_user(struct roster *roster, int64_t uid)
{
	size_t slot = (size_t)uid % ROSTER_USERS;

	if (uid == UNKNOWN)
		return NULL;
	if (roster->users[slot].uid != uid) {
		const struct passwd *user =
			roster->foreign ? find_in_file(roster->root, uid) : getpwuid(uid);

		roster->users[slot].uid = uid;
		string_copy(roster->users[slot].name, user ? user->pw_name : "");
	}
	return roster->users[slot].name[0] ? roster->users[slot].name : NULL;
}
