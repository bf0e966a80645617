// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/hosts.h"

#include <stdlib.h>
#include <string.h>

#include "util/util.h"

/* Thousands of hosts, each with its ports and their pods. */
#define MAX_ADDRESSES (1 << 20)

/* A GID or a LID. */
struct claim {
	struct endpoint address;
	const char *host; /* NULL: several claim it */
	bool used;
};

static int compare_claims(const void *first, const void *second)
{
	const struct claim *a = first, *b = second;

	return COMPARE(a->address.lid, b->address.lid) ?: strcmp(a->address.gid, b->address.gid);
}

const char *hosts_name(struct hosts *hosts, const char *name)
{
	hosts->addresses.compare = compare_claims;
	return index_keep_text(&hosts->names, name);
}

void hosts_clear(struct hosts *hosts)
{
	index_destroy(&hosts->names, free);
	index_destroy(&hosts->addresses, free);
}

/* Splits an endpoint into its GID and its LID, in that order. Returns how many are known. */
static size_t split(const struct endpoint *address, struct claim parts[2])
{
	size_t count = 0;

	parts[0] = parts[1] = (struct claim){ .address = ENDPOINT_UNKNOWN };
	if (address->gid[0]) {
		string_copy(parts[0].address.gid, address->gid);
		count++;
	}
	if (address->lid != UNKNOWN)
		parts[count++].address.lid = address->lid;
	return count;
}

void hosts_learn(struct hosts *hosts, const char *host, const struct endpoint *address, bool used)
{
	struct claim parts[2];
	size_t count = split(address, parts);

	for (size_t i = 0; i < count; i++) {
		struct claim *claim = index_find(&hosts->addresses, &parts[i]);
		struct claim own = { parts[i].address, host, used };

		if (!claim && hosts->addresses.count < MAX_ADDRESSES)
			index_keep(&hosts->addresses, &own, sizeof(own));
		else if (claim && used > claim->used)
			*claim = own;
		else if (claim && used == claim->used && claim->host != host)
			claim->host = NULL;
	}
}

const char *hosts_find(const struct hosts *hosts, const struct endpoint *address)
{
	struct claim parts[2];
	size_t count = split(address, parts);

	for (size_t i = 0; i < count; i++) {
		const struct claim *claim = index_find(&hosts->addresses, &parts[i]);

		if (claim && claim->host)
			return claim->host;
	}
	return NULL;
}
