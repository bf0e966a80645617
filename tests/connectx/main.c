// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: connectx DIRECTORY roce|ib UNIT [WIRE]
 *
 * A model of a ConnectX-6 and its firmware, to which the real mlx5 drivers bind. It serves one
 * QEMU, on the sockets "vfio" and "control" in DIRECTORY, and exits when that does. The file
 * "ready" appears there once it listens. docs/testing.md says what is modelled and what is not.
 *
 * WIRE is the path, from DIRECTORY, of a socket that joins the model to another host's. The first
 * host's model listens there, so it must be ready before the second's starts. Both exit together.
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
#include "wire.h"

enum {
	VFIO,
	CONTROL,
	WIRE,
	CHANNELS
};

static struct sockaddr_un address_of(const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", name);
	return address;
}

static int listen_on(const char *name, int type)
{
	struct sockaddr_un address = address_of(name);
	int listener = socket(AF_UNIX, type, 0);

	if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof(address)) ||
	    listen(listener, 1))
		err(1, "%s", name);
	return listener;
}

static int connect_to(const char *name, int type)
{
	struct sockaddr_un address = address_of(name);
	int client = socket(AF_UNIX, type, 0);

	if (client < 0 || connect(client, (struct sockaddr *)&address, sizeof(address)))
		err(1, "%s", name);
	return client;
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
		if (channels[WIRE].revents && !wire_serve())
			return;
	}
}

/* `wire` may be NULL. */
static void open_channels(struct pollfd *channels, const char *wire, bool is_first)
{
	channels[VFIO].fd = listen_on("vfio", SOCK_STREAM);
	channels[CONTROL].fd = listen_on("control", SOCK_STREAM);
	channels[WIRE].fd = wire ? (is_first ? listen_on : connect_to)(wire, SOCK_SEQPACKET) : -1;
	fclose(create_file("ready"));
	for (int i = 0; i < CHANNELS; i++) {
		channels[i].events = POLLIN;
		if (i != WIRE || (wire && is_first))
			channels[i].fd = accept_one(channels[i].fd);
	}
	if (wire)
		wire_attach(channels[WIRE].fd, is_first);
}

int main(int argc, char **argv)
{
	struct pollfd channels[CHANNELS] = {};
	bool infiniband = argc >= 4 && !strcmp(argv[2], "ib");
	u32 unit;

	if (argc < 4 || argc > 5 || (!infiniband && strcmp(argv[2], "roce") != 0))
		errx(2, "usage: connectx DIRECTORY roce|ib UNIT [WIRE]");
	if (chdir(argv[1]))
		err(1, "%s", argv[1]);
	signal(SIGPIPE, SIG_IGN);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	pci_init(infiniband);
	unit = strtoul(argv[3], NULL, 10);
	port_init(infiniband, unit);
	command_log_open("commands.log");
	open_channels(channels, argv[4], unit < UNITS_PER_HOST);
	serve(channels);
	return 0;
}
