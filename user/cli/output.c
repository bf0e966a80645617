// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "util/text.h"
#include "util/util.h"

static const char *volatile unfinished;

static void remove_unfinished(int number)
{
	if (unfinished)
		unlink(unfinished);
	raise(number);
}

static void remove_on_signal(const char *temporary)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction once = { .sa_handler = remove_unfinished, .sa_flags = SA_RESETHAND },
			 before;

	unfinished = temporary;
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!sigaction(numbers[i], NULL, &before) && before.sa_handler != SIG_IGN)
			sigaction(numbers[i], &once, NULL);
}

static ssize_t write_gzip(void *file, const char *text, size_t size)
{
	return (ssize_t)gzfwrite(text, 1, size, file);
}

static int close_gzip(void *file)
{
	return gzclose(file) == Z_OK ? 0 : EOF;
}

static int refuse(const struct output *output, int number)
{
	log_line("cannot write %s: %s; choose another name with -o", output->name,
		 strerror(number));
	return -number;
}

int output_open(struct output *output, const char *name)
{
	static const cookie_io_functions_t gzip = { .write = write_gzip, .close = close_gzip };
	struct stat status;
	bool exists = !stat(name, &status);
	int fd;

	*output = (struct output){ .name = name };
	/* /dev/stdout may stand for a file, which the shell has open already. */
	if (text_after(name, "/dev/std") || text_after(name, "/dev/fd/") ||
	    (exists && !S_ISREG(status.st_mode))) {
		fd = open(name, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
	} else {
		if (!realpath(name, output->path))
			string_copy(output->path, name);
		snprintf(output->temporary, sizeof(output->temporary), "%s.%d", output->path,
			 getpid());
		fd = open(output->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  exists ? status.st_mode & 0666 : 0666);
	}
	if (fd < 0)
		return refuse(output, errno);
	remove_on_signal(output->temporary[0] ? output->temporary : NULL);
	output->stream = must_have(text_ends_with(name, ".gz") ?
					   fopencookie(must_have(gzdopen(fd, "w")), "w", gzip) :
					   fdopen(fd, "w"));
	return 0;
}

int output_close(struct output *output, int err)
{
	if (fclose(output->stream) && !err)
		err = refuse(output, errno);
	if (output->temporary[0] && !err && rename(output->temporary, output->path))
		err = refuse(output, errno);
	if (output->temporary[0] && err)
		unlink(output->temporary);
	unfinished = NULL;
	return err;
}
