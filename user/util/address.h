/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* GIDs and socket addresses as text. */
#ifndef UTIL_ADDRESS_H
#define UTIL_ADDRESS_H

#include <netinet/in.h>

#include "abi/shared.h"

/* An IPv4-mapped GID becomes the IPv4 address, and the zero GID the empty text. */
void name_gid(char text[INET6_ADDRSTRLEN], const uint8_t gid[GID_SIZE]);
/* Likewise, from as many bytes as a sockaddr_in6 has. */
void name_socket(char text[INET6_ADDRSTRLEN], uint16_t *port, const void *address);

#endif
