// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/port.h"

#include <arpa/inet.h>

#include "host/system.h"
#include "util/address.h"

#define READ_ENTRY(to, table, index)                                                               \
	system_read_line(to, sizeof(to), "/sys/class/infiniband/%s/ports/%u/" table "/%u", device, \
			 port, index)

struct port_gid port_read_gid(const char *device, uint32_t port, uint32_t index)
{
	char text[INET6_ADDRSTRLEN];
	struct port_gid gid = {};
	uint8_t raw[GID_SIZE];

	if (READ_ENTRY(text, "gids", index) && inet_pton(AF_INET6, text, raw) == 1)
		name_gid(gid.address, raw);
	/* Every table has an entry 0, even if it is empty. */
	gid.absent = !gid.address[0] && READ_ENTRY(text, "gids", 0U);
	READ_ENTRY(gid.type, "gid_attrs/types", index);
	READ_ENTRY(gid.netdev, "gid_attrs/ndevs", index);
	return gid;
}
