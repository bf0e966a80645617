/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The kernel's RDMA netlink interface, read-only. It needs no privilege, except for
 * devices in other network namespaces.
 */
#ifndef HOST_NLDEV_H
#define HOST_NLDEV_H

#include <net/if.h>
#include <sys/types.h>

#include "util/address.h"
#include "util/util.h"

struct nldev;

struct nldev_device {
	uint32_t index;
	uint32_t ports;
	uint64_t flags; /* enum ib_uverbs_device_cap_flags */
	ino_t netns;	/* zero: ours */
	char name[DEVICE_NAME_SIZE];
	bool iwarp;
	bool addressed_by_ip; /* RoCE or iWARP: a GID is an IP address */
};

/* A QP, a PD, an MR, or an rdma_cm ID with its QP's number. Missing numbers are UNKNOWN. */
struct nldev_resource {
	int64_t port;
	int64_t qpn;
	int64_t type;
	int64_t state;
	int64_t peer_qpn;
	int64_t sq_psn;
	int64_t rq_psn;
	int64_t pd;
	int64_t users;	/* of a PD: the QPs, SRQs, MRs and AHs in it */
	int64_t length; /* of an MR; UNKNOWN for the whole address space too */
	int64_t thread; /* the creator, if it is alive */
	char kernel_name[KERNEL_NAME_SIZE];
	char local_address[INET6_ADDRSTRLEN];
	char peer_address[INET6_ADDRSTRLEN];
	uint16_t local_port;
	uint16_t port_space;
};

struct nldev_resources {
	struct nldev_resource *items; /* the caller's to free */
	size_t count;
	int error; /* if the dump failed midway, the items are those that came before */
};

enum nldev_kind {
	NLDEV_CM_IDS,
	NLDEV_MRS,
	NLDEV_PDS,
};

struct nldev_counter {
	char name[64];
	uint64_t value;
};

struct nldev_counters {
	struct nldev_counter *items;
	size_t count;
};

#define PORT_INIT 2
#define PORT_ACTIVE 4

struct nldev_port {
	int64_t lid;
	int64_t state;
	int64_t physical_state;
	char netdev[IF_NAMESIZE];
};

#define NLDEV_PORT_UNKNOWN ((struct nldev_port){ UNKNOWN, UNKNOWN, UNKNOWN, "" })

/* A dump of QPs that is being read. */
struct nldev_pages;

struct nldev_page {
	struct nldev_resource *qps; /* the caller's to free */
	size_t count;
	bool is_last;
};

/* Returns -ENODEV if the kernel has no RDMA core loaded. `host_root` may be NULL. */
int nldev_open(struct nldev **nldev, const char *host_root);
void nldev_close(struct nldev *nldev);
const char *nldev_host_root(const struct nldev *nldev);

/* Whether each device is seen only from its own network namespace. */
bool nldev_is_exclusive(struct nldev *nldev);
/* Makes the next nldev_devices() search every namespace, not only those that had a device. */
void nldev_expect_device(struct nldev *nldev);

/* Lists are the caller's to free. If a dump fails midway, they hold what came before. */
int nldev_devices(struct nldev *nldev, struct nldev_device **devices, size_t *count);
struct nldev_resources nldev_dump(struct nldev *nldev, uint32_t device, enum nldev_kind kind);
/* What sysfs has under hw_counters/, but asked of the driver each time, and never cached. */
int nldev_counters(struct nldev *nldev, uint32_t device, uint32_t port,
		   struct nldev_counters *counters);

/* False from the moment that a device begins to be removed or moved. */
bool nldev_has_device(struct nldev *nldev, uint32_t device);
/* UNKNOWN if the device has gone. It costs no firmware command. */
int64_t nldev_qp_count(struct nldev *nldev, uint32_t device);

/*
 * Each QP listed or queried costs a firmware command on most cards. Opening a dump makes the kernel
 * fill its first page, and reading a page makes it fill the next. `port` may be zero for all.
 */
int nldev_pages_open(struct nldev *nldev, uint32_t device, uint32_t port,
		     struct nldev_pages **pages);
int nldev_pages_read(struct nldev_pages *pages, struct nldev_page *page);
/* `pages` may be NULL. */
void nldev_pages_close(struct nldev_pages *pages);
/* How many connected QPs a page holds. */
size_t nldev_page_qps(void);
/* -EAGAIN if the QP is not on that port. Never ask for QP 0 or 1: see collect/discovery/dump.c. */
int nldev_qp(struct nldev *nldev, uint32_t device, uint32_t port, uint32_t qpn,
	     struct nldev_resource *qp);
/* The live thread that created it, or else its PD or its context. UNKNOWN if none is left. */
int64_t nldev_creator(struct nldev *nldev, uint32_t device, const struct nldev_resource *listed);
struct nldev_port nldev_port(struct nldev *nldev, uint32_t device, uint32_t port);
/* Its node under /dev/infiniband, by name and as the kernel numbers it, and its driver's id. */
int nldev_chardev(struct nldev *nldev, uint32_t device, char *name, size_t size, uint32_t *node,
		  uint32_t *driver);

#endif
