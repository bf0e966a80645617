// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: connectx DIRECTORY roce|ib UNIT
 *
 * A model of a ConnectX-6 and its firmware, to which the real mlx5 drivers bind. It serves one
 * QEMU, on the sockets "vfio" and "control" in DIRECTORY, and exits when that does. The file
 * "ready" appears there once it listens. docs/testing.md says what is modelled and what is not.
 */
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "command_log.h"
#include "command_queue.h"
#include "control.h"
#include "pci.h"
#include "port.h"
#include "scheduler.h"
#include "vfio.h"

enum {
	VFIO,
	CONTROL,
	CHANNELS
};

static int listen_on(const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", name);
	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener, 1))
		err(1, "%s", name);
	return listener;
}

static int accept_one(int listener)
{
	int client = accept(listener, NULL, NULL);

	if (client < 0)
		err(1, "accept");
	close(listener);
	return client;
}

/* Does what is due, and returns how long nothing else will be. */
static struct timespec work(void)
{
	u64 nap = scheduler_run(), now = now_ns();
	u64 until_answer = command_queue_complete(now) - now;

	return (struct timespec){ .tv_nsec = (long)MIN(nap, until_answer) };
}

static void serve(struct pollfd *channels)
{
	for (;;) {
		struct timespec nap = work();

		if (ppoll(channels, CHANNELS, &nap, NULL) <= 0)
			continue;
		if (channels[VFIO].revents && !vfio_serve(channels[VFIO].fd))
			return;
		if (channels[CONTROL].revents && !control_serve(channels[CONTROL].fd))
			return;
	}
}

int main(int argc, char **argv)
{
	struct pollfd channels[CHANNELS] = { { .events = POLLIN }, { .events = POLLIN } };
	bool infiniband = argc == 4 && !strcmp(argv[2], "ib");

	if (argc != 4 || (!infiniband && strcmp(argv[2], "roce") != 0))
		errx(2, "usage: connectx DIRECTORY roce|ib UNIT");
	if (chdir(argv[1]))
		err(1, "%s", argv[1]);
	signal(SIGPIPE, SIG_IGN);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	pci_init(infiniband);
	port_init(infiniband, strtoul(argv[3], NULL, 10));
	command_log_open("commands.log");

	channels[VFIO].fd = listen_on("vfio");
	channels[CONTROL].fd = listen_on("control");
	fclose(create_file("ready"));
	for (int i = 0; i < CHANNELS; i++)
		channels[i].fd = accept_one(channels[i].fd);
	serve(channels);
	return 0;
}
