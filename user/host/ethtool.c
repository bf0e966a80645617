// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/ethtool.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "util/util.h"

/*
 * Older kernels write every counter, whatever the buffer's size, and their number changes with the
 * queues. So the buffer holds more than any driver has, in pages that are mostly never touched.
 */
#define MAX_COUNTERS (1 << 18)
#define BUFFER_SIZE (sizeof(struct ethtool_gstrings) + (size_t)MAX_COUNTERS * ETH_GSTRING_LEN)

static int ethtool_ioctl(const char *netdev, void *command)
{
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), err = 0;
	struct ifreq request = { .ifr_data = command };

	if (fd < 0)
		return -errno;
	string_copy(request.ifr_name, netdev);
	if (ioctl(fd, SIOCETHTOOL, &request))
		err = -errno;
	close(fd);
	return err;
}

static int read_names(struct nldev_counters *counters, const char *netdev,
		      struct ethtool_gstrings *strings)
{
	int err;

	*strings = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS };
	err = ethtool_ioctl(netdev, strings);
	if (err || strings->len != counters->count)
		return err ?: -EAGAIN;
	for (size_t i = 0; i < counters->count; i++) {
		const char *name = (char *)strings->data + i * ETH_GSTRING_LEN;
		size_t indent = 0;

		/* Some drivers indent their names. */
		while (indent < ETH_GSTRING_LEN && name[indent] == ' ')
			indent++;
		/* The kernel's bytes need not include a terminator. */
		string_copy_sized(counters->items[i].name, ETH_GSTRING_LEN + 1 - indent,
				  name + indent);
	}
	return 0;
}

int ethtool_read(struct nldev_counters *counters, const char *netdev)
{
	void *buffer =
		mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ethtool_stats *stats = must_have(buffer == MAP_FAILED ? NULL : buffer);
	size_t former = counters->count;
	int err;

	stats->cmd = ETHTOOL_GSTATS;
	err = ethtool_ioctl(netdev, stats);
	if (!err) {
		counters->count = stats->n_stats;
		counters->items =
			must_resize(counters->items, counters->count, sizeof(*counters->items));
		for (size_t i = 0; i < counters->count; i++)
			counters->items[i].value = stats->data[i];
		if (counters->count != former)
			err = read_names(counters, netdev, buffer);
	}
	if (err)
		ethtool_clear(counters);
	munmap(buffer, BUFFER_SIZE);
	return err;
}

void ethtool_clear(struct nldev_counters *counters)
{
	free(counters->items);
	*counters = (struct nldev_counters){};
}
