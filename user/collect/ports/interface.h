/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The Ethernet interfaces that carry a port's traffic: its own, or the members of its bond. bond.c
 * finds them, and interface.c reads one.
 */
#ifndef COLLECT_PORTS_INTERFACE_H
#define COLLECT_PORTS_INTERFACE_H

#include "collect/ports/reader.h"
#include "host/ethtool.h"
#include "model/counter_names.h"

/*
 * `ethtool -S` holds the RTNL for dozens of firmware commands, so it has a period even where there
 * is no limit. The longer is for the commands that run unattended.
 */
#define INTERFACE_PERIOD_NS NS_PER_SECOND
#define LONG_INTERFACE_PERIOD_NS (5 * NS_PER_SECOND)

struct interface {
	struct port port; /* its name, its link and its counters */
	char path[SYSFS_PATH_SIZE];
	int64_t index;
	const struct counter_rule *rules; /* NULL if its driver's names are unknown */
	bool is_physical;
	bool has_ethtool; /* it is physical, and its network namespace can be reached */
	struct ethtool_device ethtool;

	enum counter_origin traffic; /* of a member's bytes and packets */
	struct backoff traffic_backoff;
	struct backoff health_backoff;
	int64_t carrier_changes;
	bool rate_is_due;
	uint64_t traffic_ns; /* when each tier was last read */
	uint64_t health_ns;
};

/* Brings reader->interfaces up to date. It costs no firmware command. */
void bond_find_interfaces(struct port_reader *reader);
/* Whether ethtool is asked about any of them. */
bool bond_uses_ethtool(const struct port_reader *reader);

/* `path` is its directory in sysfs. */
struct interface *interface_new(const struct port_reader *reader, const char *path, bool is_member);
void interface_free(struct interface *interface);
/* Reads a member's state, which costs no firmware command. */
void interface_watch_link(const struct port_reader *reader, struct interface *interface);
/* For TIER_MEMBERS and TIER_INTERFACES, in that order. */
unsigned int interface_cost(const struct port_reader *reader, const struct interface *interface,
			    enum tier tier, uint64_t now_ns);
void interface_read(const struct port_reader *reader, struct interface *interface, enum tier tier,
		    uint64_t now_ns, bool allowed);

#endif
