/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The RDMA devices seen so far. They are kept for the whole run, as ended QPs refer to them. */
#ifndef COLLECT_REGISTRY_DEVICE_H
#define COLLECT_REGISTRY_DEVICE_H

#include <sys/queue.h>

#include "abi/call.h"
#include "host/nldev.h"
#include "model/driver.h"

/* Only switches have more. */
#define DEVICE_CACHED_PORTS 8

/* A link is read again after this long, or once an event says that it has changed. */
#define LINK_PERIOD_NS (5 * NS_PER_SECOND)

#define DEVICES_ADD_ONE \
	"load the NIC's driver, or add a soft one with `rdma link add rxe0 type rxe netdev IFACE`"
#define DEVICES_NONE_FOUND "no RDMA device found; " DEVICES_ADD_ONE

/* What a port's link was when it was last asked for. */
struct cached_port {
	struct nldev_port link;
	uint64_t read_ns; /* zero: never, or not since it changed */
};

struct device {
	LIST_ENTRY(device) link;
	struct nldev_device info;
	char chardev[16];
	uint32_t node;	  /* the number of that, as the kernel has it */
	uint64_t address; /* of the kernel's object; learned only without BTF */
	uint32_t driver;  /* enum rdma_driver_id */
	bool listed;	  /* netlink has it now: it is neither gone nor out of reach */
	bool wanted;	  /* -d named it; this survives a rename */
	struct cached_port ports[DEVICE_CACHED_PORTS];
	int64_t rate_bps;	     /* of its fastest port, as last read; zero: never */
	unsigned int port_events;    /* so far */
	struct device_limits limits; /* asked for only when a failed command needs them */
	uint64_t limits_asked_ns;

	/* See collect/discovery/discovery.h. */
	bool incomplete; /* it may have QPs that the registry lacks */
	bool rescan_wanted;
	unsigned int scan_failures; /* in a row */
	uint64_t rescan_ns;	    /* no sooner than this */
	int64_t qp_count;	    /* as its latest dump began */
};

struct devices {
	LIST_HEAD(, device) list;
	struct nldev *nldev;
	const char *wanted; /* NULL: all */
	uint64_t search_ns; /* when a key may next cause a refresh */
	uint64_t missed_ns;
};

/* `device` may be NULL. */
static inline bool device_has(const struct device *device, enum driver_trait trait)
{
	return device && driver_has(device->driver, trait);
}

int devices_refresh(struct devices *devices);
/* A device that netlink does not list is in use. The next refresh searches everywhere. */
void devices_miss_one(struct devices *devices);
/* Closes netlink too. */
void devices_clear(struct devices *devices);

/* Creates the device if netlink does not list it. */
struct device *devices_get(struct devices *devices, uint32_t index, const char *name,
			   uint32_t driver);
/* Among those that are listed. */
struct device *devices_find_name(const struct devices *devices, const char *name);
struct device *devices_find_chardev(struct devices *devices, const char *chardev);
/* NULL unless just one has that driver. */
struct device *devices_find_only(struct devices *devices, uint32_t driver);
/* Finds a device by the key in a usage_key or a raw event. NULL if there is none. */
struct device *devices_find_key(struct devices *devices, uint64_t key);
/* `device` is NULL for one that is not known. */
bool devices_want(const struct devices *devices, const struct device *device);
/* Whether any that is listed and wanted has that driver. */
bool devices_want_driver(const struct devices *devices, uint32_t driver);
/* Whether any that is wanted may have QPs that the registry lacks. */
bool devices_are_incomplete(const struct devices *devices);

/* What a read of this cost takes from the limit on firmware commands: none on a soft device. */
unsigned int device_cost(const struct device *device, unsigned int cost);
/* A port's link, read again if it is older than `max_age_ns` and the limit allows. */
struct nldev_port devices_port(struct devices *devices, struct device *device, int64_t port,
			       uint64_t max_age_ns);
/* The same, read now, after waiting for the limit if need be. */
struct nldev_port devices_await_port(const struct devices *devices, const struct device *device,
				     uint32_t port);
/* A port of the device with this key has changed. */
void devices_note_port_event(struct devices *devices, uint64_t key);
/* As nldev_qp(), on each port in turn if `port` is zero. The caller has taken the cost. */
int devices_query_qp(const struct devices *devices, const struct device *device, uint32_t port,
		     uint32_t qpn, struct nldev_resource *answer);

#endif
