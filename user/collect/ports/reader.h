/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reads one port. link.c reads its link, and reader.c its counters. See also interface.h. */
#ifndef COLLECT_PORTS_READER_H
#define COLLECT_PORTS_READER_H

#include <stdbool.h>
#include <stdint.h>

#include "collect/registry/device.h"
#include "host/sysfs.h"
#include "model/port.h"
#include "model/settings.h"

/* Starts as zeros. */
struct backoff {
	uint64_t next_ns;
	unsigned int failures;
	bool worked; /* the previous attempt succeeded */
};

bool backoff_allows(const struct backoff *backoff, uint64_t now_ns);
/* Returns `worked`. */
bool backoff_note(struct backoff *backoff, uint64_t now_ns, bool worked);

/* What the readers of all ports share. */
struct port_sources {
	const struct port_settings *settings;
	struct sysfs sysfs;
	struct nldev *nldev; /* or NULL */
};

/* A port's counters are read in this order, as far as the limit on firmware commands allows. */
enum tier {
	TIER_BYTES, /* and the chosen counters */
	TIER_PACKETS,
	TIER_MEMBERS,	 /* the traffic of a bond's members */
	TIER_HEALTH,	 /* and all the port's others */
	TIER_INTERFACES, /* their pauses and link errors */
	TIERS,
};

/* Values that change when the link does, and that cost no firmware command to read. */
struct link_hints {
	unsigned int port_events;
	int64_t carrier_changes;
	char operstate[PORT_WORD_SIZE];
};

struct port_reader {
	struct port port; /* with only the counters that are wanted */
	const struct port_sources *sources;
	const struct device *device; /* NULL if netlink does not have it */
	bool is_software;
	/* A path is empty if sysfs does not have it. */
	char device_path[SYSFS_PATH_SIZE];
	char path[SYSFS_PATH_SIZE];
	char paths[ORIGIN_ETHTOOL][SYSFS_PATH_SIZE]; /* of the counters of each origin */

	struct backoff *backoffs; /* for each counter */
	struct backoff state_backoff;
	struct backoff rate_backoff;
	struct backoff netlink_backoff;
	struct backoff ethtool_backoff;
	bool by_netlink; /* the driver's counters are read by netlink, past the sysfs cache */
	struct nldev_counters ethtool;
	struct nldev_counters driver_counters; /* during a reading */
	bool fetched[ORIGIN_ETHTOOL + 1];      /* during a reading: origins read all at once */
	struct interface *interfaces[MAX_MEMBERS];
	size_t interface_count;
	size_t next_interface; /* those before it have been read since they were last due */
	uint64_t interfaces_due_ns;
	uint64_t health_due_ns;
	uint64_t state_due_ns;
	uint64_t rate_due_ns;
	struct link_hints hints;
	bool hints_changed; /* at the latest check */
	bool listed;	    /* ports.c found it in the latest listing */
};

/* Reads what never changes: the driver and the link layer. */
void port_reader_describe(struct port_reader *reader);
/* What a read of this cost takes from the firmware rate limit. Nothing, in a copy of /sys. */
unsigned int port_reader_charge(const struct port_reader *reader, unsigned int cost);
/* Makes the link due if there is a hint that it has changed. */
void port_reader_watch_link(struct port_reader *reader);
unsigned int port_reader_link_cost(const struct port_reader *reader, uint64_t now_ns);
/* Reads the state, rate and interface if they are due. Returns whether the state has changed. */
bool port_reader_read_link(struct port_reader *reader, uint64_t now_ns);

/* The most that port_reader_find_counters() can cost. */
unsigned int port_reader_search_cost(const struct port_reader *reader);
void port_reader_find_counters(struct port_reader *reader, uint64_t now_ns);
/*
 * A reading calls port_reader_read() for each of the port's own tiers in order, even if refused,
 * and then finishes.
 */
unsigned int port_reader_cost(const struct port_reader *reader, enum tier tier, uint64_t now_ns);
void port_reader_read(struct port_reader *reader, enum tier tier, uint64_t now_ns, bool allowed);
void port_reader_finish(struct port_reader *reader);
/* Adds its interfaces' counters to a copy of its port, and sums that up. */
void port_reader_report(const struct port_reader *reader, struct port *copy);
/* Makes the reads that have failed due for another attempt. */
void port_reader_retry(struct port_reader *reader);
/* How long sysfs caches the driver's counters. Zero if none of them is read at every interval. */
uint64_t port_reader_cache_ns(const struct port_reader *reader);
void port_reader_free(struct port_reader *reader);

/* Starts as zeros. */
struct schedule {
	bool shares_with_qps;
	uint64_t wait_until_ns;	 /* until then, wait for the limit and read everything */
	bool is_final;		 /* no report follows, so its share need not be kept */
	unsigned int demand;	 /* what the last reading spent, or needed if it was refused */
	double credit;		 /* for links and health; it can be overdrawn */
	double interface_credit; /* what has been saved from that for Ethernet interfaces */
	size_t first[TIERS + 1]; /* for each tier and for links, the port whose turn it is */
	unsigned int readings;
};

/* For a read outside a report's share, such as of a port that is new. */
bool schedule_take(const struct schedule *schedule, unsigned int cost);
/* A final reading leaves drops, errors and congestion to schedule_finish(). */
void schedule_read(struct schedule *schedule, struct port_reader **readers, size_t count,
		   uint64_t now_ns);
/* Waits for the rate limit until then, if it must. */
void schedule_finish(struct schedule *schedule, struct port_reader **readers, size_t count,
		     uint64_t until_ns);

#endif
