// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/text.h"
#include "util/util.h"

static int refuse(const struct sink *sink, int number)
{
	if (number == EEXIST)
		log_line("%s exists; choose another name with -o, or overwrite it with -f",
			 sink->path);
	else if (number == ELOOP)
		log_line("%s is a link, and is not followed; give -o the name of a file",
			 sink->path);
	else
		log_line("cannot create %s: %s; choose another name with -o", sink->path,
			 strerror(number));
	return -number;
}

static bool is_standard_output(const struct sink *sink)
{
	return !strcmp(sink->path, SINK_STANDARD_OUTPUT);
}

/* Returns the type of what has that name now, zero for nothing, or a negative errno. */
static int existing_type(const struct sink *sink)
{
	struct stat status;

	if (lstat(sink->path, &status))
		return errno == ENOENT ? 0 : -errno;
	if (S_ISLNK(status.st_mode))
		return -ELOOP;
	if (!S_ISREG(status.st_mode) && !S_ISCHR(status.st_mode) && !S_ISFIFO(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
	return sink->overwrites ? (int)(status.st_mode & S_IFMT) : -EEXIST;
}

/* Runs `act` with the user's file permissions. */
static int as_user(const struct sink *sink, int (*act)(const struct sink *))
{
	int result = sink->user ? user_begin_files(sink->user) : 0;

	if (!result)
		result = act(sink);
	if (sink->user)
		user_end_files();
	return result;
}

int sink_check(const struct sink *sink)
{
	int type = is_standard_output(sink) ? 0 : as_user(sink, existing_type);

	return type < 0 ? refuse(sink, -type) : 0;
}

static int open_file(const struct sink *sink)
{
	int flags = O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC;
	int fd = sink->made[0] ? open(sink->made, flags | O_CREAT | O_EXCL, 0666) :
				 open(sink->path, flags);
	struct stat status;

	if (fd < 0)
		return -errno;
	/* The device or the pipe that was there has been swapped for some file. */
	if (!sink->made[0] && (fstat(fd, &status) || S_ISREG(status.st_mode))) {
		close(fd);
		return -EEXIST;
	}
	return fd;
}

/* A file is replaced and not emptied, since it may have other names. */
static int create(struct sink *sink)
{
	int type = as_user(sink, existing_type);

	if (!type)
		string_copy(sink->made, sink->path);
	else if (type == S_IFREG)
		text_append(sink->made, sizeof(sink->made), "%s.%d", sink->path, getpid());
	return type < 0 ? type : as_user(sink, open_file);
}

int sink_open(struct sink *sink)
{
	sink->fd = is_standard_output(sink) ? STDOUT_FILENO : create(sink);
	if (sink->fd < 0)
		return refuse(sink, -sink->fd);
	sink->stream = must_have(gzdopen(fcntl(sink->fd, F_DUPFD_CLOEXEC, 0),
					 text_ends_with(sink->path, ".gz") ? "w1" : "wT"));
	return 0;
}

static int put_in_place(const struct sink *sink)
{
	return rename(sink->made, sink->path) ? -errno : 0;
}

int sink_keep(struct sink *sink)
{
	int err = sink->made[0] ? as_user(sink, put_in_place) : 0;

	if (err)
		return refuse(sink, -err);
	sink->made[0] = '\0';
	return 0;
}

static int remove_made(const struct sink *sink)
{
	return unlink(sink->made) ? -errno : 0;
}

static int release(struct sink *sink, int number)
{
	if (gzclose(sink->stream) != Z_OK && !number)
		number = errno ?: EIO;
	sink->stream = NULL;
	if (number && !is_standard_output(sink) && ftruncate(sink->fd, sink->whole))
		log_debug("cannot cut the recording at its last whole record");
	close(sink->fd);
	if (sink->made[0])
		as_user(sink, remove_made);
	if (number && number != EPIPE)
		log_line("cannot write %s: %s; the recording ends here", sink->path,
			 strerror(number));
	return -number;
}

int sink_write(struct sink *sink, const char *text, size_t size)
{
	errno = 0;
	if (gzfwrite(text, 1, size, sink->stream) != size ||
	    gzflush(sink->stream, Z_SYNC_FLUSH) != Z_OK)
		return release(sink, errno ?: EIO);
	sink->whole = lseek(sink->fd, 0, SEEK_CUR);
	return 0;
}

int sink_close(struct sink *sink)
{
	return sink->stream ? release(sink, 0) : 0;
}
