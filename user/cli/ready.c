// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/ready.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/util.h"

static int refuse(const char *path, int number)
{
	log_line("cannot create the ready file %s: %s; choose another path", path,
		 strerror(number));
	return -number;
}

int ready_clear(const char *path)
{
	char directory[PATH_MAX];
	struct stat status;

	if (!path)
		return 0;
	string_copy(directory, path);
	if (access(dirname(directory), W_OK | X_OK))
		return refuse(path, errno);
	if (lstat(path, &status))
		return errno == ENOENT ? 0 : refuse(path, errno);
	if (!S_ISREG(status.st_mode) || status.st_size)
		return refuse(path, EEXIST);
	return unlink(path) ? refuse(path, errno) : 0;
}

int ready_create(const char *path)
{
	int fd;

	if (!path)
		return 0;
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	if (fd < 0)
		return refuse(path, errno);
	close(fd);
	return 0;
}
