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
#include "util/job.h"
#include "util/util.h"

/* A kubelet makes its links after the container has started. Some names never turn up. */
#define MIN_RETRY_NS (100 * NS_PER_MS)
#define MAX_RETRY_NS (30 * NS_PER_SECOND)
/* Of each kind. So many are under way only if what they all depend on is stalled. */
#define MAX_LOOKUPS 32
/* For the strings of one user's entry. */
#define PASSWD_SIZE 16384

struct name_cache_entry {
	LIST_ENTRY(name_cache_entry) link;
	char key[TAG_SIZE];
	struct tags tags;
	struct job *search; /* if one is under way */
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
		job_release(entry->search);
		tags_clear(&entry->tags);
		free(entry);
	}
}

void name_cache_close(struct name_cache *name_cache)
{
	name_cache_expire(name_cache);
	name_cache_expire(name_cache);
	for (size_t i = 0; i < NAME_CACHE_USERS; i++) {
		job_release(name_cache->users[i].lookup);
		name_cache->users[i].lookup = NULL;
	}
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

struct search {
	int root;
	pid_t member;
	struct tags tags;
};

/* The monitor sees the runtime's files where the host does not, as in a node of kind. */
static void run_search(void *data)
{
	struct search *search = data;
	struct tags *tags = &search->tags;
	pid_t monitor;
	int root;

	search_root(search->root, tags);
	if (is_named(tags) || !has_hex_id(tags))
		return;
	monitor = ancestors_find_monitor(search->member, tags->of[TAG_CONTAINER_ID]);
	root = monitor ? proc_open_root(monitor) : -1;
	if (root >= 0) {
		search_root(root, tags);
		close(root);
	}
	if (monitor && !is_named(tags))
		ancestors_read_conmon(monitor, tags);
}

static void clear_search(void *data)
{
	tags_clear(&((struct search *)data)->tags);
}

static void offer_names(struct tags *to, const struct tags *from)
{
	for (int tag = TAG_CONTAINER_ID; tag <= TAG_NAMESPACE; tag++)
		tags_offer(to, tag, from->of[tag]);
	/* containerd is only the guess for a bare id, which Docker's --cgroup-parent gives too. */
	if (tags_is(to, TAG_RUNTIME, RUNTIME_CONTAINERD) &&
	    tags_is(from, TAG_RUNTIME, RUNTIME_DOCKER))
		tags_set(to, TAG_RUNTIME, RUNTIME_DOCKER);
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

static void start_search(struct name_cache_entry *entry, int root, pid_t member)
{
	static const struct job_kind kind = { JOB_CONTAINER_NAME, sizeof(struct search), run_search,
					      clear_search };
	struct search search = { root, member, {} };

	offer_names(&search.tags, &entry->tags);
	entry->search = job_start(&kind, 0, &search);
	if (entry->search)
		job_await(entry->search);
	else
		clear_search(&search);
}

static void finish_search(struct name_cache_entry *entry)
{
	struct search *search = job_result(entry->search);

	if (!search)
		return;
	offer_names(&entry->tags, &search->tags);
	clear_search(search);
	job_release(entry->search);
	entry->search = NULL;
	entry->retry_ns = clock_ns() + entry->pause_ns;
	entry->pause_ns = MIN(2 * entry->pause_ns, MAX_RETRY_NS);
}

bool name_cache_name(struct name_cache *name_cache, struct tags *tags, pid_t member)
{
	struct name_cache_entry *entry;

	if (is_named(tags))
		return true;
	entry = get_entry(name_cache, tags);
	if (!entry->search && !is_named(&entry->tags) && entry->retry_ns <= clock_ns() &&
	    jobs_running(JOB_CONTAINER_NAME) < MAX_LOOKUPS)
		start_search(entry, name_cache->root, member);
	finish_search(entry);
	offer_names(tags, &entry->tags);
	return is_named(tags);
}

struct user_lookup {
	uid_t uid;
	bool in_file; /* the one below `root`, and not in our own name service */
	int root;
	char name[TAG_SIZE];
};

static void look_up_user(void *data)
{
	struct user_lookup *lookup = data;
	FILE *file = lookup->in_file ? root_open_file(lookup->root, "/etc/passwd") : NULL;
	struct passwd entry, *user = NULL;
	char strings[PASSWD_SIZE];

	if (!lookup->in_file)
		getpwuid_r(lookup->uid, &entry, strings, sizeof(strings), &user);
	while (file && !fgetpwent_r(file, &entry, strings, sizeof(strings), &user) &&
	       user->pw_uid != lookup->uid)
		;
	if (user)
		string_copy(lookup->name, user->pw_name);
	if (file)
		fclose(file);
}

bool name_cache_user(struct name_cache *name_cache, int64_t uid, const char **name)
{
	static const struct job_kind kind = { JOB_USER_NAME, sizeof(struct user_lookup),
					      look_up_user, NULL };
	struct cached_user *user = &name_cache->users[(size_t)uid % NAME_CACHE_USERS];
	const struct user_lookup *result;

	*name = NULL;
	if (uid == UNKNOWN)
		return true;
	if (user->uid != uid) {
		struct user_lookup lookup = { uid, name_cache->foreign, name_cache->root, "" };

		if (job_is_stuck(JOB_USER_NAME, uid) || jobs_running(JOB_USER_NAME) >= MAX_LOOKUPS)
			return false;
		job_release(user->lookup);
		user->lookup = job_start(&kind, uid, &lookup);
		user->uid = user->lookup ? uid : UNKNOWN;
		job_await(user->lookup);
	}
	result = job_result(user->lookup);
	if (result) {
		string_copy(user->name, result->name);
		job_release(user->lookup);
		user->lookup = NULL;
	}
	if (user->lookup || user->uid != uid)
		return false;
	*name = user->name[0] ? user->name : NULL;
	return true;
}
