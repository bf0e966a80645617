// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Learns about a process's container from the process's ancestors. */
#include "collect/registry/tenant/name_cache.h"

#include <stdlib.h>
#include <string.h>

#include "host/proc.h"
#include "model/cgroup.h"
#include "util/util.h"

static pid_t parent_of(pid_t pid)
{
	struct proc_stat stat;

	return proc_stat(pid, &stat) ? 0 : stat.parent;
}

static bool is_in_container(pid_t pid, const char *id)
{
	char *text = proc_cgroup(pid);
	struct tags tags = {};
	bool inside;

	cgroup_read(&tags, text ?: "");
	inside = !strcmp(tags.of[TAG_CONTAINER_ID] ?: "", id);
	tags_clear(&tags);
	free(text);
	return inside;
}

pid_t ancestors_find_monitor(pid_t pid, const char *id)
{
	for (int i = 0; i < PROC_MAX_ANCESTORS && (pid = parent_of(pid)); i++)
		if (!is_in_container(pid, id))
			return pid;
	return 0;
}

struct conmon {
	const char *id;
	char option[sizeof("-cc")]; /* the start of the previous argument */
	char name[TAG_SIZE];
	bool has_id;
};

static void read_argument(const char *word, void *context)
{
	struct conmon *conmon = context;

	if (!strcmp(conmon->option, "-c") && !strcmp(word, conmon->id))
		conmon->has_id = true;
	else if (!strcmp(conmon->option, "-n") && !conmon->name[0])
		string_copy(conmon->name, word);
	string_copy(conmon->option, word);
}

void ancestors_read_conmon(pid_t monitor, struct tags *tags)
{
	struct conmon conmon = { .id = tags->of[TAG_CONTAINER_ID] };

	proc_each_word(monitor, "cmdline", read_argument, &conmon);
	if (conmon.has_id)
		tags_offer(tags, TAG_CONTAINER_NAME, conmon.name);
}

pid_t ancestors_find_first(pid_t pid)
{
	ino_t mounts = proc_namespace(pid, "mnt");

	for (int i = 0; i < PROC_MAX_ANCESTORS && mounts && pid != 1; i++) {
		pid_t parent = parent_of(pid);

		if (proc_namespace(parent, "mnt") != mounts)
			return pid;
		pid = parent;
	}
	return 0;
}
