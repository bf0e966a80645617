// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * An MPI job that runs steps on request. tests/lab/mpi.py drives it. Each rank connects to the Unix
 * socket that its argument names, and takes lines from it:
 *
 *   ring COUNT BYTES       sends to the next rank and receives from the previous, that many times
 *   alltoall COUNT BYTES   that many times, with that many bytes for each rank
 *   repeat NAME BYTES      repeats one of those steps from now on, and takes lines between them
 *   until COUNT            repeats only until it has done so that many times
 *   compute MILLISECONDS   makes no MPI call for that long after each repeat
 *   rest                   makes no MPI call until the next line
 *   go                     is such a line, and nothing more
 *   exit
 *
 * It answers with its rank, pid and count of repeats, at first and after each line. Unless it rests
 * or computes, it makes progress while it waits, since other ranks may still need that to finish
 * their step.
 */
#include <err.h>
#include <limits.h>
#include <mpi.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define MAX_BYTES (1 << 20)
#define PROGRESS_MS 2

struct step {
	void (*act)(int size);
	int size;
};

static int rank, ranks;
/* They are never freed, so that UCX registers them only once. */
static char *sent, *received;
static struct step repeated;
static long repeats, limit, compute_ms, repeated_at;

static int connect_to(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "%s", path);
	return fd;
}

static void expect(size_t part, int size, int sender)
{
	if (size && received[(part + 1) * size - 1] != sender + 1)
		errx(1, "rank %d did not get the data of rank %d", rank, sender);
}

static void ring(int size)
{
	int previous = (rank + ranks - 1) % ranks;

	MPI_Sendrecv(sent, size, MPI_BYTE, (rank + 1) % ranks, 0, received, size, MPI_BYTE,
		     previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	expect(0, size, previous);
}

static void all_to_all(int size)
{
	MPI_Alltoall(sent, size, MPI_BYTE, received, size, MPI_BYTE, MPI_COMM_WORLD);
	for (int sender = 0; sender < ranks; sender++)
		expect(sender, size, sender);
}

static long number(char **line)
{
	return *line ? strtol(*line, line, 0) : -1;
}

static struct step prepare(const char *name, long size)
{
	void (*act)(int) = !strcmp(name, "ring")     ? ring :
			   !strcmp(name, "alltoall") ? all_to_all :
						       NULL;

	if (!act || size < 0 || size > MAX_BYTES)
		errx(2, "bad step: %s", name);
	memset(sent, rank + 1, (size_t)ranks * size);
	memset(received, 0, (size_t)ranks * size);
	return (struct step){ act, (int)size };
}

static void obey(char *line)
{
	const char *name = strsep(&line, " ");

	if (!strcmp(name, "repeat")) {
		name = strsep(&line, " ") ?: "";
		repeated = prepare(name, number(&line));
		repeats = 0;
		limit = LONG_MAX;
	} else if (!strcmp(name, "until")) {
		limit = number(&line);
	} else if (!strcmp(name, "compute")) {
		compute_ms = number(&line);
	} else if (strcmp(name, "go") != 0) {
		long count = number(&line);
		struct step step = prepare(name, number(&line));

		while (count-- > 0)
			step.act(step.size);
	}
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool is_readable(int fd, long wait_ms)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1,
		    wait_ms > 0 ? (int)wait_ms : 0);
}

static void work_until_readable(int fd)
{
	int found;

	while (repeated.act && repeats < limit) {
		if (is_readable(fd, repeats ? repeated_at + compute_ms - now_ms() : 0))
			return;
		repeated.act(repeated.size);
		repeats++;
		repeated_at = now_ms();
	}
	while (!is_readable(fd, PROGRESS_MS))
		MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void serve(int fd)
{
	for (bool resting = true;;) {
		char line[64] = {};

		dprintf(fd, "%d %d %ld", rank, getpid(), repeats);
		if (!resting)
			work_until_readable(fd);
		if (recv(fd, line, sizeof(line) - 1, 0) <= 0)
			errx(1, "the test has gone");
		if (!strcmp(line, "exit"))
			return;
		resting = !strcmp(line, "rest");
		if (!resting)
			obey(line);
	}
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: mpi-steps SOCKET");
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	sent = calloc(ranks, MAX_BYTES);
	received = calloc(ranks, MAX_BYTES);
	if (!sent || !received)
		err(1, "calloc");
	serve(connect_to(argv[1]));
	return MPI_Finalize();
}
