// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Recognises an Enroot container, which has neither a cgroup nor a variable of its own. Enroot
 * mounts the lock file of the container's directory on /.lock, so the kernel's list of mounts names
 * it, and none of the container's files has to be opened.
 */
#include "collect/registry/tenant/name_cache.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/proc.h"
#include "model/cgroup.h"
#include "util/text.h"

#define LOCK_FILE "/.lock"
/* A container has some tens, and with GPUs a few hundred. */
#define MAX_MOUNTS 4096

/* The kernel writes a blank or a backslash in a path as \ooo. */
static void unescape(char name[TAG_SIZE], const char *from)
{
	size_t length = 0;

	while (*from && length < TAG_SIZE - 1) {
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			name[length++] =
				(char)strtol((char[]){ from[1], from[2], from[3], '\0' }, NULL, 8);
			from += 4;
		} else {
			name[length++] = *from++;
		}
	}
	name[length] = '\0';
}

/* A line starts "ID PARENT DEVICE SOURCE TARGET". An image that is started directly has no name. */
static bool read_mount(char *line, char name[TAG_SIZE])
{
	char *source = NULL;

	for (int field = 0; field < 4; field++)
		source = strsep(&line, " ");
	if (!line || !text_after(line, LOCK_FILE " ") || !text_ends_with(source, LOCK_FILE))
		return false;
	*strrchr(source, '/') = '\0';
	unescape(name, basename(source));
	return true;
}

bool enroot_read_mounts(FILE *mounts, char name[TAG_SIZE])
{
	char *line = NULL;
	bool found = false;
	size_t size;

	for (int i = 0; i < MAX_MOUNTS && !found && getline(&line, &size, mounts) > 0; i++)
		found = read_mount(line, name);
	free(line);
	return found;
}

void enroot_find(struct enroot *enroot, pid_t thread)
{
	ino_t own = proc_namespace(thread, "mnt");
	FILE *mounts =
		own && own != proc_namespace(1, "mnt") ? proc_open(thread, "mountinfo") : NULL;

	if (!mounts)
		return;
	if (enroot_read_mounts(mounts, enroot->name))
		enroot->mounts = own;
	fclose(mounts);
}

/* Pyxis's tasks share the namespace, and no ancestor. Its number is soon reused, unlike the name.
 */
void enroot_set_tags(const struct enroot *enroot, struct tags *tags)
{
	char id[TAG_SIZE] = "";

	text_append(id, sizeof(id), "%" PRIu64 "%s%s", (uint64_t)enroot->mounts,
		    enroot->name[0] ? "-" : "", enroot->name);
	tags_set(tags, TAG_CONTAINER_ID, id);
	tags_set(tags, TAG_CONTAINER_NAME, enroot->name);
	tags_set(tags, TAG_RUNTIME, RUNTIME_ENROOT);
}
