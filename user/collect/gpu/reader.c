// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/gpu/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/util.h"

/* It gets none of our streams, or whoever reads our output would wait for it too. */
static int spawn(pid_t *pid, enum gpu_link link, const struct sysfs *sysfs, int socket)
{
	const char *command[] = { "rdmasnoop", "__gpus", name_of_gpu_link(link), sysfs->path,
				  NULL };
	posix_spawn_file_actions_t actions;
	int number;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
	number =
		posix_spawn(pid, "/proc/self/exe", &actions, NULL, (char *const *)command, environ);
	posix_spawn_file_actions_destroy(&actions);
	return -number;
}

static void reap(struct gpu_reader *reader)
{
	if (reader->pid && waitpid(reader->pid, NULL, WNOHANG))
		reader->pid = 0;
}

int gpu_reader_start(struct gpu_reader *reader, enum gpu_link link, const struct sysfs *sysfs)
{
	int ends[2], err;
	pid_t pid;

	reap(reader);
	if (reader->pid)
		return -EBUSY;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;
	err = spawn(&pid, link, sysfs, ends[1]);
	close(ends[1]);
	if (err)
		close(ends[0]);
	else
		*reader = (struct gpu_reader){ pid, true, ends[0], 0 };
	return err;
}

void gpu_reader_stop(struct gpu_reader *reader)
{
	/* If SIGCHLD is ignored, the pid of one that has died may be another process's. */
	reap(reader);
	if (!reader->is_running)
		return;
	if (reader->pid)
		kill(reader->pid, SIGKILL);
	close(reader->socket);
	*reader = (struct gpu_reader){ .pid = reader->pid };
}

/* If the process has died, receiving will tell. */
void gpu_reader_ask(struct gpu_reader *reader, const struct gpu_request *request)
{
	reader->pending +=
		send(reader->socket, request, sizeof(*request), MSG_DONTWAIT | MSG_NOSIGNAL) > 0 ||
		errno != EAGAIN;
}

int gpu_reader_receive(struct gpu_reader *reader, struct gpu_reading *reading)
{
	ssize_t length;

	if (!reader->is_running)
		reap(reader);
	if (!reader->pending)
		return 0;
	length = recv(reader->socket, reading, sizeof(*reading), MSG_DONTWAIT);
	/* A death with requests unread is reported once, ahead of the answers that it left. */
	if (length < 0 && errno == ECONNRESET)
		length = recv(reader->socket, reading, sizeof(*reading), MSG_DONTWAIT);
	if (length < 0 && errno == EAGAIN)
		return 0;
	if (length != sizeof(*reading)) {
		gpu_reader_stop(reader);
		return -EPIPE;
	}
	reading->model[GPU_TEXT_SIZE - 1] = reading->uuid[GPU_TEXT_SIZE - 1] = '\0';
	reading->failure[GPU_NOTE_SIZE - 1] = '\0';
	reader->pending--;
	return 1;
}

int gpu_reader_serve(const char *link, const char *path)
{
	struct gpu_request request;
	struct sysfs sysfs;
	int err;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "snoop-gpus");
	syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0);
	err = sysfs_open(&sysfs, path, NULL);
	while (!err && recv(STDIN_FILENO, &request, sizeof(request), 0) == sizeof(request)) {
		struct gpu_reading reading = { .request = request,
					       .links = UNKNOWN,
					       .links_up = UNKNOWN,
					       .link_bps = UNKNOWN,
					       .busy_percent = UNKNOWN };

		if (!strcmp(link, name_of_gpu_link(GPU_NVLINK)))
			nvml_read(&reading);
		else
			amdgpu_read(&reading, &sysfs);
		if (send(STDIN_FILENO, &reading, sizeof(reading), MSG_NOSIGNAL) < 0)
			err = -errno;
		else if (reading.is_fatal)
			err = -ENODEV;
	}
	sysfs_close(&sysfs);
	return err;
}
