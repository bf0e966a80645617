/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The RDMA devices seen so far. Entries last for the whole run, as ended QPs refer to them. */
#ifndef QP_DEVICE_H
#define QP_DEVICE_H

#include <sys/queue.h>

#include "host/nldev.h"

/* Only switches have more. */
#define DEVICE_CACHED_PORTS 8

#define DEVICES_ADD_ONE \
	"load the card's driver, or add a soft one with `rdma link add rxe0 type rxe netdev IFACE`"
#define DEVICES_NONE_FOUND "no RDMA device found; " DEVICES_ADD_ONE

struct device {
	LIST_ENTRY(device) link;
	struct nldev_device info;
	char chardev[16];
	uint32_t node;	  /* the number of that, as the kernel has it */
	uint64_t address; /* of the kernel's object; learnt only without types */
	uint32_t driver;  /* enum rdma_driver_id */
	bool listed;	  /* netlink has it now: it is neither gone nor out of reach */
	bool wanted;	  /* -d named it; this survives a rename */
	uint16_t lids[DEVICE_CACHED_PORTS];
};

struct devices {
	LIST_HEAD(, device) list;
	struct nldev *nldev;
	const char *wanted; /* NULL: all */
	uint64_t search_ns; /* when a key may next cause a refresh */
	uint64_t missed_ns;
};

int devices_refresh(struct devices *devices);
/* A device that netlink does not list is in use. Has the next refresh look everywhere for it. */
void devices_miss_one(struct devices *devices);
/* Closes netlink too. */
void devices_clear(struct devices *devices);

/* Makes an entry if netlink has none. */
struct device *devices_get(struct devices *devices, uint32_t index, const char *name,
			   uint32_t driver);
/* Among those that are listed. */
struct device *devices_find_name(const struct devices *devices, const char *name);
struct device *devices_find_chardev(struct devices *devices, const char *chardev);
/* NULL unless just one has that driver. */
struct device *devices_find_only(struct devices *devices, uint32_t driver);
/* By what a usage_key or a notice has. NULL if that leads to none. */
struct device *devices_find_key(struct devices *devices, uint64_t key);
/* `device` is NULL for one that is not known. */
bool devices_want(const struct devices *devices, const struct device *device);
int64_t devices_port_lid(struct devices *devices, struct device *device, int64_t port);

#endif
