// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "util/address.h"

#include <arpa/inet.h>
#include <string.h>

void name_gid(char text[INET6_ADDRSTRLEN], const uint8_t gid[GID_SIZE])
{
	struct in6_addr address;

	memcpy(&address, gid, sizeof(address));
	if (IN6_IS_ADDR_UNSPECIFIED(&address))
		text[0] = '\0';
	else if (IN6_IS_ADDR_V4MAPPED(&address))
		inet_ntop(AF_INET, &address.s6_addr32[3], text, INET6_ADDRSTRLEN);
	else
		inet_ntop(AF_INET6, &address, text, INET6_ADDRSTRLEN);
}

void name_socket(char text[INET6_ADDRSTRLEN], uint16_t *port, const void *address)
{
	uint8_t gid[GID_SIZE] = {};
	union {
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	} socket;

	memcpy(&socket, address, sizeof(socket));
	if (socket.v6.sin6_family == AF_INET6) {
		memcpy(gid, &socket.v6.sin6_addr, GID_SIZE);
	} else if (socket.v4.sin_family == AF_INET && socket.v4.sin_addr.s_addr) {
		memset(gid + 10, 0xff, 2);
		memcpy(gid + 12, &socket.v4.sin_addr, 4);
	}
	name_gid(text, gid);
	*port = ntohs(socket.v4.sin_port);
}
