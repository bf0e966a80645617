/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Tracks and reads the ports of this host, or of a copy of its /sys. Needs no privilege. */
#ifndef COLLECT_PORTS_PORTS_H
#define COLLECT_PORTS_PORTS_H

#include "collect/registry/device.h"
#include "host/sysfs.h"
#include "model/filter.h"
#include "model/settings.h"

struct ports;

/*
 * Takes the first reading. The caller keeps `devices` up to date; if it is NULL, the ports keep a
 * list of their own. Having no port at all is not an error here. Logs the reason for a failure.
 */
int ports_open(struct ports **ports, const struct port_settings *settings,
	       const struct filter *filter, const char *host_root, struct devices *devices);
/* Accepts NULL. */
void ports_close(struct ports *ports);

/* Adds the ports, with what they did since the last reading. Returns the seconds since then. */
double ports_read(struct ports *ports, struct snapshot *snapshot);
/* Makes the next reading the last, which takes every counter however recently it was read. */
void ports_make_due(struct ports *ports);
/*
 * Adds the drops, errors and congestion to the ports of that last reading. It can wait seconds for
 * the firmware rate limit, so call it when all else has been read. Accepts NULL.
 */
void ports_finish(struct ports *ports, struct snapshot *snapshot);
/* The number of firmware commands that the next reading will need. Accepts NULL. */
unsigned int ports_demand(const struct ports *ports);

const struct sysfs *ports_sysfs(const struct ports *ports);
/* Returns the device as netlink describes it, or NULL. */
const struct device *ports_device(const struct ports *ports, const char *name);
/* Logs a message and fails if there is no port. */
int ports_require_one(const struct ports *ports);

#endif
