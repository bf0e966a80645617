// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/port.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "util/address.h"

#define PATH_SIZE 256

static bool read_slot(char *text, int size, const char *port, const char *table, uint32_t index)
{
	char path[2 * PATH_SIZE];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s/%u", port, table, index);
	file = fopen(path, "re");
	if (!file || !fgets(text, size, file))
		text[0] = '\0';
	text[strcspn(text, "\n")] = '\0';
	if (file)
		fclose(file);
	return text[0];
}

struct port_gid port_read_gid(const char *device, uint32_t port, uint32_t index)
{
	char directory[PATH_SIZE], text[INET6_ADDRSTRLEN];
	struct port_gid gid = {};
	uint8_t raw[GID_SIZE];

	snprintf(directory, sizeof(directory), "/sys/class/infiniband/%s/ports/%u", device, port);
	if (read_slot(text, sizeof(text), directory, "gids", index) &&
	    inet_pton(AF_INET6, text, raw) == 1)
		name_gid(gid.address, raw);
	/* Every table has a first slot, empty or not. */
	gid.absent = !gid.address[0] && read_slot(text, sizeof(text), directory, "gids", 0);
	read_slot(gid.type, sizeof(gid.type), directory, "gid_attrs/types", index);
	read_slot(gid.netdev, sizeof(gid.netdev), directory, "gid_attrs/ndevs", index);
	return gid;
}
