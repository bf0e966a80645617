/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The ports of this host, or of a copy of its /sys, as they come and go. It needs no privilege. */
#ifndef COLLECT_PORTS_PORTS_H
#define COLLECT_PORTS_PORTS_H

#include "collect/registry/device.h"
#include "host/sysfs.h"
#include "model/filter.h"
#include "model/settings.h"

struct ports;

/*
 * Takes the first reading. `devices` is kept up to date by the caller; if it is NULL, the ports
 * keep their own. Having no port at all is no failure here. Explains its failures.
 */
int ports_open(struct ports **ports, const struct port_settings *settings,
	       const struct filter *filter, const char *host_root, struct devices *devices);
/* Takes NULL. */
void ports_close(struct ports *ports);

/* Adds the ports, with what they did since the last reading. Returns the seconds since then. */
double ports_read(struct ports *ports, struct snapshot *snapshot);
/* The next reading is the last, and takes every counter, however lately it was read. */
void ports_make_due(struct ports *ports);
/* The firmware commands that the next reading will want. Takes NULL. */
unsigned int ports_demand(const struct ports *ports);

const struct sysfs *ports_sysfs(const struct ports *ports);
/* What netlink has of a device, or NULL. */
const struct device *ports_device(const struct ports *ports, const char *name);
/* Fails, saying so, if there is no port. */
int ports_require_one(const struct ports *ports);

#endif
