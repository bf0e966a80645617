// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The listening socket. */
#include "cli/serve/server.h"

#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/util.h"

static int open_socket(const struct addrinfo *address)
{
	int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int yes = 1, no = 0, err;

	if (fd < 0)
		return -errno;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
	if (address->ai_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof(no));
	if (!bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, SOMAXCONN))
		return fd;
	err = -errno;
	close(fd);
	return err;
}

/* Of a name's addresses, the first that this host has. -ENOENT if it has no address at all. */
static int open_host(const char *host, uint16_t port)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV }, *list;
	int fd = -EADDRNOTAVAIL;
	char service[8];

	snprintf(service, sizeof(service), "%u", port);
	if (getaddrinfo(host, service, &hints, &list))
		return -ENOENT;
	for (const struct addrinfo *address = list;
	     address && (fd == -EADDRNOTAVAIL || fd == -EAFNOSUPPORT); address = address->ai_next)
		fd = open_socket(address);
	freeaddrinfo(list);
	return fd;
}

const char *listen_describe(const struct listen_address *address, char text[LISTEN_TEXT_SIZE])
{
	bool bracket = strchr(address->host, ':');

	snprintf(text, LISTEN_TEXT_SIZE, "%s%s%s:%u", bracket ? "[" : "", address->host,
		 bracket ? "]" : "", address->port);
	return text;
}

int listen_open(const struct listen_address *address)
{
	bool everywhere = !address->host[0];
	char text[LISTEN_TEXT_SIZE];
	int fd = open_host(everywhere ? "::" : address->host, address->port);

	if (everywhere && fd == -EAFNOSUPPORT)
		fd = open_host("0.0.0.0", address->port);
	if (fd < 0)
		log_line("cannot listen on %s: %s; choose another address with --listen",
			 listen_describe(address, text),
			 fd == -ENOENT ? "no such host" : strerror(-fd));
	return fd;
}
