// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/sysfs.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/root.h"
#include "util/text.h"
#include "util/util.h"

/* As many as the kernel follows. */
#define MAX_LINKS 40

static bool open_at(struct sysfs *sysfs, const char *directory, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	sysfs->root = realpath(path, sysfs->path) ? root_open(sysfs->path) : -errno;
	if (sysfs->root < 0)
		return false;
	if (sysfs_has(sysfs, ".", "class") || sysfs_has(sysfs, ".", "devices") ||
	    sysfs_has(sysfs, ".", "bus"))
		return true;
	sysfs_close(sysfs);
	return false;
}

int sysfs_open(struct sysfs *sysfs, const char *copy, const char *host_root)
{
	if (!copy) {
		if ((host_root && open_at(sysfs, host_root, "sys")) || open_at(sysfs, "", "sys"))
			return 0;
		log_line("cannot read /sys; mount it with `mount -t sysfs sysfs /sys`");
	} else if (open_at(sysfs, copy, "sys") || open_at(sysfs, copy, ".")) {
		return 0;
	} else if (sysfs->root == -EBADF) {
		log_line(
			"--sysfs %s has no class, bus or devices directory; give it the top of a copy of /sys",
			copy);
	} else {
		log_line("cannot open --sysfs %s: %s; give it an unpacked copy of /sys", copy,
			 strerror(-sysfs->root));
	}
	return -ENOENT;
}

void sysfs_close(struct sysfs *sysfs)
{
	if (sysfs->root >= 0)
		close(sysfs->root);
	sysfs->root = -EBADF;
}

static bool join(char to[SYSFS_PATH_SIZE], const char *directory, const char *name)
{
	return snprintf(to, SYSFS_PATH_SIZE, "%s/%s", directory, name) < SYSFS_PATH_SIZE;
}

/* A copy's links may be absolute: to where it is now, or to where it came from. */
static const char *from_top(const struct sysfs *sysfs, const char *target)
{
	const char *rest = text_after(target, sysfs->path);

	if (!rest || rest[0] != '/')
		rest = text_after(target, "/sys");
	return rest && rest[0] == '/' ? rest : target;
}

/* Moves the first component of `rest` to `done`, or if it is a link replaces it with its target. */
static bool step(const struct sysfs *sysfs, char *done, char *rest, int *links)
{
	char next[SYSFS_PATH_SIZE], target[SYSFS_PATH_SIZE], *tail = rest;
	const char *part = strsep(&tail, "/");
	ssize_t length;

	if (!strcmp(part, "..")) {
		*(strrchr(done, '/') ?: done + 1) = '\0';
	} else if (part[0] && strcmp(part, ".") != 0) {
		if (!join(next, done, part))
			return false;
		length = readlinkat(sysfs->root, next, target, sizeof(target) - 1);
		if (length >= 0) {
			target[length] = '\0';
			if (target[0] == '/')
				done[1] = '\0';
			if (++*links > MAX_LINKS ||
			    !join(next, from_top(sysfs, target), tail ?: ""))
				return false;
			string_copy_sized(rest, SYSFS_PATH_SIZE, next);
			return true;
		}
		if (errno != EINVAL)
			return false;
		string_copy_sized(done, SYSFS_PATH_SIZE, next);
	}
	memmove(rest, tail ?: "", strlen(tail ?: "") + 1);
	return true;
}

/* realpath() would follow a copy's links into the live host. */
bool sysfs_resolve(const struct sysfs *sysfs, char to[SYSFS_PATH_SIZE], const char *directory,
		   const char *name)
{
	char done[SYSFS_PATH_SIZE] = ".", rest[SYSFS_PATH_SIZE];
	bool found = directory[0] && join(rest, directory, name);
	int links = 0;

	while (found && rest[0])
		found = step(sysfs, done, rest, &links);
	string_copy_sized(to, SYSFS_PATH_SIZE, found ? text_after(done, "./") ?: done : "");
	return found;
}

bool sysfs_has(const struct sysfs *sysfs, const char *directory, const char *name)
{
	char path[SYSFS_PATH_SIZE];

	return sysfs_resolve(sysfs, path, directory, name);
}

bool sysfs_link_name(const struct sysfs *sysfs, char *to, size_t size, const char *directory,
		     const char *name)
{
	char plain[SYSFS_PATH_SIZE], path[SYSFS_PATH_SIZE], target[SYSFS_PATH_SIZE] = "";

	if (sysfs_resolve(sysfs, plain, directory, ".") && join(path, plain, name) &&
	    readlinkat(sysfs->root, path, target, sizeof(target) - 1) < 0)
		target[0] = '\0';
	string_copy_sized(to, size, basename(target));
	return to[0];
}

bool sysfs_read(const struct sysfs *sysfs, char *to, size_t size, const char *directory,
		const char *name)
{
	char path[SYSFS_PATH_SIZE];
	FILE *file = directory[0] && join(path, directory, name) ?
			     root_open_file(sysfs->root, path) :
			     NULL;
	size_t length;

	if (!file || !fgets(to, (int)size, file))
		to[0] = '\0';
	if (file)
		fclose(file);
	for (length = strlen(to); length && isspace((unsigned char)to[length - 1]);)
		to[--length] = '\0';
	return length;
}

bool sysfs_read_count(const struct sysfs *sysfs, uint64_t *count, const char *directory,
		      const char *name)
{
	char text[32], *end;

	if (!sysfs_read(sysfs, text, sizeof(text), directory, name) ||
	    !isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*count = strtoull(text, &end, text_after(text, "0x") ? 16 : 10);
	return !errno && !*end;
}

int64_t sysfs_number(const struct sysfs *sysfs, const char *directory, const char *name)
{
	uint64_t count;

	return sysfs_read_count(sysfs, &count, directory, name) && count <= INT64_MAX ?
		       (int64_t)count :
		       -1;
}

static bool add_name(const char *name, void *context)
{
	struct sysfs_list *list = context;

	list->names = must_grow(list->names, list->count, sizeof(*list->names));
	string_copy_sized(list->names[list->count++], sizeof(*list->names), name);
	return false;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(a, b);
}

struct sysfs_list sysfs_list(const struct sysfs *sysfs, const char *directory, const char *name)
{
	struct sysfs_list list = {};
	char path[SYSFS_PATH_SIZE];

	if (sysfs_resolve(sysfs, path, directory, name))
		root_each(sysfs->root, path, add_name, &list);
	if (list.count)
		qsort(list.names, list.count, sizeof(*list.names), compare_names);
	return list;
}
