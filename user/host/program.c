// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/program.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/util.h"

#define EXIT_POLL_NS NS_PER_MS

static int start(pid_t *pid, char *const *command, int out)
{
	posix_spawn_file_actions_t actions;
	int number;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	number = posix_spawnp(pid, command[0], &actions, NULL, command, environ);
	posix_spawn_file_actions_destroy(&actions);
	return -number;
}

static void read_until(int fd, char *output, size_t size, uint64_t end_ns)
{
	struct pollfd readable = { fd, POLLIN, 0 };
	ssize_t length = 1;
	size_t used = 0;

	for (uint64_t now_ns; length > 0 && (now_ns = clock_ns()) < end_ns;) {
		struct timespec delay = timespec_of(end_ns - now_ns);

		if (ppoll(&readable, 1, &delay, NULL) <= 0)
			continue;
		length = read(fd, output + used, size - 1 - used);
		used += length > 0 ? length : 0;
	}
	output[used] = '\0';
}

/* A program that is stuck in a driver may never die, so it is not waited for after SIGKILL. */
static int finish(pid_t pid, uint64_t end_ns)
{
	struct timespec pause = timespec_of(EXIT_POLL_NS);
	int status = 0;

	while (!waitpid(pid, &status, WNOHANG)) {
		if (clock_ns() >= end_ns) {
			kill(pid, SIGKILL);
			return -ETIMEDOUT;
		}
		nanosleep(&pause, NULL);
	}
	return status ? -EIO : 0;
}

int program_ask(char *const *command, char *output, size_t size, uint64_t timeout_ns)
{
	uint64_t end_ns = clock_ns() + timeout_ns;
	int ends[2], err;
	pid_t pid;

	output[0] = '\0';
	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	err = start(&pid, command, ends[1]);
	close(ends[1]);
	if (!err)
		read_until(ends[0], output, size, end_ns);
	close(ends[0]);
	return err ?: finish(pid, end_ns);
}
