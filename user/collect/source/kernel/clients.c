// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/kernel/clients.h"

#include <string.h>

#include "host/system.h"
#include "util/util.h"

/* Other ULPs, such as SMC and RTRS's server, register memory once and have it used many times. */
static const char *const clients[] = { "[nvme_rdma]", "[ib_srp]", "[rpcrdma]", "[cifs]" };

/* With these settings a client gives the target a key to all of memory instead. */
static const struct {
	const char *comm;
	const char *parameter;
	const char *value;
} global_keys[] = {
	{ "[nvme_rdma]", "nvme_rdma/parameters/register_always", "N" },
	{ "[ib_srp]", "ib_srp/parameters/register_always", "N" },
	{ "[ib_srp]", "ib_srp/parameters/never_register", "Y" },
};

static bool uses_global_key(const char *comm)
{
	char value[8];

	for (size_t i = 0; i < ARRAY_SIZE(global_keys); i++)
		if (!strcmp(comm, global_keys[i].comm) &&
		    system_read_line(value, sizeof(value), "/sys/module/%s",
				     global_keys[i].parameter) &&
		    !strcmp(value, global_keys[i].value))
			return true;
	return false;
}

bool client_registers_io(const char *comm)
{
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		if (!strcmp(comm, clients[i]))
			return !uses_global_key(comm);
	return false;
}
