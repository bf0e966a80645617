// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a port is, and whether it is up. */
#include <stdlib.h>
#include <string.h>

#include "model/driver.h"
#include "model/names.h"
#include "port/meter.h"
#include "util/text.h"
#include "util/util.h"

/* In Gb/s. No link comes near it. */
#define ABSURD_RATE 1e6

void meter_describe(struct port_meter *meter)
{
	const struct sysfs *sysfs = &meter->sources->sysfs;
	const struct device *device = meter->device;
	char parent[SYSFS_PATH_SIZE], name[PORT_WORD_SIZE];
	struct port *port = &meter->port;

	sysfs_resolve(sysfs, parent, meter->device_path, "device");
	sysfs_link_name(sysfs, name, sizeof(name), parent, "driver");
	string_copy(port->driver,
		    (device ? driver_module(device->driver) : NULL) ?: driver_module_over(name));
	if (!sysfs_read(sysfs, port->link_layer, sizeof(port->link_layer), meter->path,
			"link_layer") &&
	    device && device->info.addressed_by_ip)
		string_copy(port->link_layer, "Ethernet");
}

/* Such as "4: ACTIVE". */
static bool read_word(const struct port_meter *meter, char word[PORT_WORD_SIZE], const char *name)
{
	char text[PORT_WORD_SIZE];
	bool found = sysfs_read(&meter->sources->sysfs, text, sizeof(text), meter->path, name);

	string_copy_sized(word, PORT_WORD_SIZE, text + strspn(text, TEXT_DIGITS ": "));
	return found;
}

/* Such as "2.5 Gb/sec (1X SDR)". */
static int64_t read_rate(const struct port_meter *meter)
{
	char text[64], *end;
	double rate;

	sysfs_read(&meter->sources->sysfs, text, sizeof(text), meter->path, "rate");
	rate = strtod(text, &end);
	return text_after(end, " Gb/") && rate > 0 && rate < ABSURD_RATE ? (int64_t)(rate * 1e9) :
									   UNKNOWN;
}

/* A RoCE port's GIDs name its interface. IPoIB's is among those of the card. */
static void find_netdev(struct port_meter *meter)
{
	const struct sysfs *sysfs = &meter->sources->sysfs;
	struct port *port = &meter->port;
	char net[SYSFS_PATH_SIZE], path[SYSFS_PATH_SIZE];
	struct sysfs_list list;

	if (sysfs_read(sysfs, port->netdev, sizeof(port->netdev), meter->path, "gid_attrs/ndevs/0"))
		return;
	sysfs_resolve(sysfs, net, meter->device_path, "device/net");
	list = sysfs_list(sysfs, net, ".");
	for (size_t i = 0; i < list.count && !port->netdev[0]; i++)
		if (sysfs_resolve(sysfs, path, net, list.names[i]) &&
		    (list.count == 1 || sysfs_number(sysfs, path, "dev_port") + 1 == port->number))
			string_copy(port->netdev, list.names[i]);
	sysfs_list_free(&list);
}

static bool read_state(struct port_meter *meter)
{
	struct port *port = &meter->port;

	if (meter->path[0]) {
		if (!read_word(meter, port->state, "state"))
			return false;
		read_word(meter, port->phys_state, "phys_state");
	} else if (meter->device) {
		struct nldev_port found =
			nldev_port(meter->sources->nldev, meter->device->info.index, port->number);

		string_copy(port->state, name_of_port_state(found.state) ?: "");
	}
	return port->state[0];
}

bool meter_read_link(struct port_meter *meter, uint64_t now_ns)
{
	struct port *port = &meter->port;
	char former[PORT_WORD_SIZE];
	bool changed;

	string_copy(former, port->state);
	port->state[0] = port->phys_state[0] = '\0';
	if (backoff_allows(&meter->of_state, now_ns))
		backoff_note(&meter->of_state, now_ns, read_state(meter));
	changed = strcmp(former, port->state) != 0;
	if (changed)
		meter->of_rate = (struct backoff){};
	if (backoff_allows(&meter->of_rate, now_ns)) {
		port->rate_bps = read_rate(meter);
		backoff_note(&meter->of_rate, now_ns, port->rate_bps != UNKNOWN);
	}
	if (changed && meter->device)
		string_copy(port->netdev, nldev_port(meter->sources->nldev,
						     meter->device->info.index, port->number)
						  .netdev);
	if (changed && !port->netdev[0])
		find_netdev(meter);
	return changed;
}
