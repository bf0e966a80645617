/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One port as it is being read. link.c reads what it is, and meter.c its counters. */
#ifndef COLLECT_PORTS_READER_H
#define COLLECT_PORTS_READER_H

#include "collect/ports/backoff.h"
#include "collect/registry/device.h"
#include "host/ethtool.h"
#include "host/sysfs.h"
#include "model/port.h"
#include "model/settings.h"

/* What all ports are read through. */
struct port_sources {
	const struct port_settings *settings;
	struct sysfs sysfs;
	struct nldev *nldev; /* or NULL */
};

/* A port's counters are read in this order, as far as the limit on firmware commands allows. */
enum tier {
	TIER_BYTES, /* and the chosen counters */
	TIER_PACKETS,
	TIER_HEALTH, /* and all others */
	TIERS,
};

/* What changes with a link, and costs nothing to read. */
struct link_signs {
	unsigned int port_events;
	int64_t carrier_changes;
	char operstate[PORT_WORD_SIZE];
};

struct port_reader {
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
	struct nldev_counters driver_counters; /* during a reading */
	bool fetched[ORIGIN_ETHTOOL + 1];      /* likewise: the origins that come all at once */
	uint64_t health_due_ns;
	uint64_t state_due_ns;
	uint64_t rate_due_ns;
	struct link_signs signs;
	bool signs_changed; /* when they were last read */
	bool listed;	    /* the list's own */
};

/* What does not change: its driver and link layer. */
void port_reader_describe(struct port_reader *reader);
/* What a read of this cost takes from the limit on firmware commands: none in a copy of /sys. */
unsigned int port_reader_charge(const struct port_reader *reader, unsigned int cost);
/* Makes the link due if there is a sign that it has changed. */
void port_reader_watch_link(struct port_reader *reader);
unsigned int port_reader_link_cost(const struct port_reader *reader, uint64_t now_ns);
/* Its state, rate and interface, if they are due. Returns whether the state has changed. */
bool port_reader_read_link(struct port_reader *reader, uint64_t now_ns);

/* Learns which counters it has, at up to this cost. */
unsigned int port_reader_search_cost(const struct port_reader *reader);
void port_reader_find_counters(struct port_reader *reader, uint64_t now_ns);
/* A reading goes through each tier in order, whether it is `allowed` its cost or not, and ends. */
unsigned int port_reader_cost(const struct port_reader *reader, enum tier tier, uint64_t now_ns);
void port_reader_read(struct port_reader *reader, enum tier tier, uint64_t now_ns, bool allowed);
void port_reader_finish(struct port_reader *reader);
/* Has what failed tried again. */
void port_reader_forgive(struct port_reader *reader);
/* For how long sysfs keeps the driver's counters. Zero if none of those is read. */
uint64_t port_reader_cache_ns(const struct port_reader *reader);
void port_reader_free(struct port_reader *reader);

#endif
