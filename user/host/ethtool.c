// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/ethtool.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/proc.h"
#include "util/job.h"
#include "util/util.h"

/*
 * Older kernels write every counter, whatever the buffer's size, and their number changes with the
 * queues. So the buffer holds more than any driver has, in pages that are mostly never touched.
 */
#define MAX_COUNTERS (1 << 18)
#define BUFFER_SIZE (sizeof(struct ethtool_gstrings) + (size_t)MAX_COUNTERS * ETH_GSTRING_LEN)
/* A reading takes milliseconds, unless the firmware hangs or something else holds the RTNL. */
#define READ_TIMEOUT_NS (2 * NS_PER_SECOND)

int ethtool_open(const struct ethtool_device *device)
{
	int fd;

	if (device->netns.inode)
		return netns_open_netlink(&device->netns, NETLINK_GENERIC);
	fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
	return fd < 0 ? -errno : fd;
}

static int ask(const struct ethtool_device *device, unsigned long command, struct ifreq *request)
{
	int fd = ethtool_open(device), err = 0;

	if (fd < 0)
		return fd;
	string_copy(request->ifr_name, device->name);
	if (ioctl(fd, command, request))
		err = -errno;
	close(fd);
	return err;
}

static int ethtool_ioctl(const struct ethtool_device *device, void *command)
{
	return ask(device, SIOCETHTOOL, &(struct ifreq){ .ifr_data = command });
}

/* A container's eth0 often has the same index as its host's. */
static bool is_same(const struct ethtool_device *device, int64_t index, const char *address)
{
	struct ifreq request = {};
	struct ether_addr mac;

	return !ask(device, SIOCGIFINDEX, &request) && request.ifr_ifindex == index &&
	       !ask(device, SIOCGIFHWADDR, &request) && ether_aton_r(address, &mac) &&
	       !memcmp(request.ifr_hwaddr.sa_data, &mac, sizeof(mac));
}

bool ethtool_locate(struct ethtool_device *device, const char *name, int64_t index,
		    const char *address)
{
	*device = (struct ethtool_device){};
	string_copy(device->name, name);
	if (is_same(device, index, address))
		return true;
	device->netns = (struct netns){ proc_namespace(1, "net"), "/proc/1/ns/net" };
	return device->netns.inode && is_same(device, index, address);
}

static int read_names(struct nldev_counters *counters, const struct ethtool_device *device,
		      struct ethtool_gstrings *strings)
{
	int err;

	*strings = (struct ethtool_gstrings){ .cmd = ETHTOOL_GSTRINGS, .string_set = ETH_SS_STATS };
	err = ethtool_ioctl(device, strings);
	if (err || strings->len != counters->count)
		return err ?: -EAGAIN;
	for (size_t i = 0; i < counters->count; i++) {
		const char *name = (char *)strings->data + i * ETH_GSTRING_LEN;
		char *to = counters->items[i].name;
		size_t indent = 0;

		/* Some drivers indent their names. */
		while (indent < ETH_GSTRING_LEN && name[indent] == ' ')
			indent++;
		/* The kernel's bytes need not include a terminator. */
		string_copy_sized(to, ETH_GSTRING_LEN + 1 - indent, name + indent);
		/* cxgb4 pads its names. */
		for (size_t end = strlen(to); end && to[end - 1] == ' ';)
			to[--end] = '\0';
	}
	return 0;
}

static void read_all(struct nldev_counters *counters, const struct ethtool_device *device)
{
	void *buffer =
		mmap(NULL, BUFFER_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ethtool_stats *stats = must_have(buffer == MAP_FAILED ? NULL : buffer);
	size_t former = counters->count;
	int err;

	stats->cmd = ETHTOOL_GSTATS;
	err = ethtool_ioctl(device, stats);
	if (!err) {
		counters->count = stats->n_stats;
		counters->items =
			must_resize(counters->items, counters->count, sizeof(*counters->items));
		for (size_t i = 0; i < counters->count; i++)
			counters->items[i].value = stats->data[i];
		if (counters->count != former)
			err = read_names(counters, device, buffer);
	}
	if (err)
		ethtool_clear(counters);
	munmap(buffer, BUFFER_SIZE);
}

struct reading {
	struct ethtool_device device;
	enum ethtool_set set;
	struct nldev_counters counters;
};

static void run_reading(void *data)
{
	struct reading *reading = data;

	if (reading->set == ETHTOOL_SET_DRIVER)
		read_all(&reading->counters, &reading->device);
	else
		reading->counters =
			ethtool_ask_standard(&reading->device, reading->set == ETHTOOL_SET_MAC);
}

static void discard_reading(void *data)
{
	ethtool_clear(&((struct reading *)data)->counters);
}

bool ethtool_read(struct nldev_counters *counters, const struct ethtool_device *device,
		  enum ethtool_set set)
{
	static const struct job_kind kind = { JOB_RTNL, sizeof(struct reading), run_reading,
					      discard_reading };
	struct reading reading = { *device, set, *counters };
	struct job *job = job_is_stuck(JOB_RTNL, 0) ? NULL : job_start(&kind, 0, &reading);
	const struct reading *done = job_await_until(job, clock_ns() + READ_TIMEOUT_NS);

	if (!job)
		discard_reading(&reading);
	*counters = done ? done->counters : (struct nldev_counters){};
	job_release(job);
	return done;
}

const uint64_t *ethtool_find(const struct nldev_counters *counters, const char *name)
{
	for (size_t i = 0; i < counters->count; i++)
		if (!strcmp(counters->items[i].name, name))
			return &counters->items[i].value;
	return NULL;
}

void ethtool_clear(struct nldev_counters *counters)
{
	free(counters->items);
	*counters = (struct nldev_counters){};
}
