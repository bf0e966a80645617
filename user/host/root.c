// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/root.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/util.h"

/* Far more containers than a node runs. */
#define MAX_NAMES 65536
/* The kernel gives up on a ".." if anything on the host is mounted or renamed meanwhile. */
#define ATTEMPTS 4

int root_open(const char *path)
{
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static int open_inside(int root, const char *path, int flags)
{
	struct open_how how = { .flags = flags | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	long fd;
	int left = ATTEMPTS;

	do
		fd = syscall(SYS_openat2, root, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && --left);
	return fd < 0 ? -errno : (int)fd;
}

/* Opening a device node can have side effects, and opening a FIFO can block for ever. */
int root_reopen_regular(int place)
{
	struct stat status;
	int fd = -ENOEXEC;
	char path[32];

	if (!fstat(place, &status) && S_ISREG(status.st_mode)) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", place);
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (fd < 0)
			fd = -errno;
	}
	close(place);
	return fd;
}

FILE *root_open_file(int root, const char *path)
{
	int place = open_inside(root, path, O_PATH);
	int fd = place < 0 ? place : root_reopen_regular(place);

	return fd < 0 ? NULL : must_have(fdopen(fd, "r"));
}

char *root_read_text(int root, const char *path, size_t limit)
{
	FILE *file = root_open_file(root, path);
	struct stat status;
	char *text = NULL;

	if (!file)
		return NULL;
	if (!fstat(fileno(file), &status)) {
		size_t size = MIN((size_t)status.st_size, limit);

		text = must_alloc(size + 1);
		text[fread(text, 1, size, file)] = '\0';
	}
	fclose(file);
	return text;
}

bool root_each(int root, const char *path, bool (*visit)(const char *name, void *context),
	       void *context)
{
	int fd = open_inside(root, path, O_RDONLY | O_DIRECTORY);
	struct dirent *entry;
	bool found = false;
	DIR *directory;

	if (fd < 0)
		return false;
	directory = must_have(fdopendir(fd));
	for (int i = 0; i < MAX_NAMES && !found && (entry = readdir(directory)); i++)
		found = entry->d_name[0] != '.' && visit(entry->d_name, context);
	closedir(directory);
	return found;
}
