/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One port as it is being read. link.c reads what it is, and meter.c its counters. */
#ifndef PORT_METER_H
#define PORT_METER_H

#include "host/ethtool.h"
#include "host/sysfs.h"
#include "model/port.h"
#include "port/backoff.h"
#include "port/settings.h"
#include "qp/device.h"

/* What all ports are read through. */
struct port_sources {
	const struct port_settings *settings;
	struct sysfs sysfs;
	struct nldev *nldev; /* or NULL */
};

struct port_meter {
	struct port port; /* with only the counters that are wanted */
	const struct port_sources *sources;
	const struct device *device; /* NULL if netlink does not have it */
	/* These are empty for what sysfs does not have. */
	char device_path[SYSFS_PATH_SIZE];
	char path[SYSFS_PATH_SIZE];
	char paths[ORIGIN_ETHTOOL][SYSFS_PATH_SIZE]; /* of the counters of each origin */

	struct backoff *backoffs; /* for each counter */
	struct backoff of_state;
	struct backoff of_rate;
	struct backoff of_netlink;
	struct backoff of_ethtool;
	bool by_netlink; /* the driver's counters come that way, past the kernel's cache */
	struct ethtool_counters ethtool;
	uint64_t health_due_ns;
	bool listed; /* the list's own */
};

/* What does not change: its driver and link layer. */
void meter_describe(struct port_meter *meter);
/* Its state, rate and interface. Returns whether the state has changed. */
bool meter_read_link(struct port_meter *meter, uint64_t now_ns);

/* Learns which counters it has. */
void meter_find_counters(struct port_meter *meter, uint64_t now_ns);
void meter_read_counters(struct port_meter *meter, uint64_t now_ns);
/* Has what failed tried again. */
void meter_forgive(struct port_meter *meter);
/* For how long sysfs keeps the driver's counters. Zero if none of those is read. */
uint64_t meter_cache_ns(const struct port_meter *meter);
void meter_free(struct port_meter *meter);

#endif
