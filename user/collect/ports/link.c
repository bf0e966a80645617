// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads a port's driver, link layer, state, rate and network interface. */
#include <stdlib.h>
#include <string.h>

#include "collect/ports/reader.h"
#include "host/firmware.h"
#include "model/driver.h"
#include "model/names.h"
#include "util/text.h"
#include "util/util.h"

/* In Gb/s. No link comes near it. */
#define MAX_RATE 1e6
/*
 * The rate changes only when the link does, but the link can go down and up between two readings.
 * This is not a multiple of the state's period, so that one report seldom pays for both.
 */
#define RATE_PERIOD_NS (58 * NS_PER_SECOND)

/*
 * In switchdev mode mlx5 gives each other function a port, which has no GIDs. The driver answers
 * for such a port's `counters` with those of the first.
 */
static bool is_representor(const struct port_reader *reader)
{
	const struct port *port = &reader->port;

	return port->number > 1 && !strcmp(port->driver, "mlx5_ib") &&
	       !strcmp(port->link_layer, "Ethernet") && reader->path[0] &&
	       !sysfs_has(&reader->sources->sysfs, reader->path, "gids/0");
}

void port_reader_describe(struct port_reader *reader)
{
	const struct sysfs *sysfs = &reader->sources->sysfs;
	const struct device *device = reader->device;
	char parent[SYSFS_PATH_SIZE], name[PORT_WORD_SIZE];
	struct port *port = &reader->port;

	sysfs_resolve(sysfs, parent, reader->device_path, "device");
	sysfs_link_name(sysfs, name, sizeof(name), parent, "driver");
	string_copy(port->driver,
		    (device ? driver_module(device->driver) : NULL) ?: driver_module_over(name));
	if (!sysfs_read(sysfs, port->link_layer, sizeof(port->link_layer), reader->path,
			"link_layer") &&
	    device && device->info.addressed_by_ip)
		string_copy(port->link_layer, "Ethernet");
	reader->is_software = device ? device_has(device, DRIVER_SOFTWARE) : !parent[0];
	port->is_representor = is_representor(reader);
}

unsigned int port_reader_charge(const struct port_reader *reader, unsigned int cost)
{
	if (reader->sources->settings->sysfs)
		return 0;
	return reader->device ? device_cost(reader->device, cost) : cost;
}

/* Such as "4: ACTIVE". */
static bool read_word(const struct port_reader *reader, char word[PORT_WORD_SIZE], const char *name)
{
	char text[PORT_WORD_SIZE];
	bool found = sysfs_read(&reader->sources->sysfs, text, sizeof(text), reader->path, name);

	string_copy_sized(word, PORT_WORD_SIZE, text + strspn(text, TEXT_DIGITS ": "));
	return found;
}

/* Such as "2.5 Gb/sec (1X SDR)". */
static int64_t read_rate(const struct port_reader *reader)
{
	char text[64], *end;
	double rate;

	sysfs_read(&reader->sources->sysfs, text, sizeof(text), reader->path, "rate");
	rate = strtod(text, &end);
	return text_after(end, " Gb/") && rate > 0 && rate < MAX_RATE ? (int64_t)(rate * 1e9) :
									UNKNOWN;
}

/* A RoCE port's GIDs name its interface. An IPoIB interface is listed under the PCI device. */
static void find_netdev(struct port_reader *reader)
{
	const struct sysfs *sysfs = &reader->sources->sysfs;
	struct port *port = &reader->port;
	char net[SYSFS_PATH_SIZE], path[SYSFS_PATH_SIZE];
	struct sysfs_list list;

	if (sysfs_read(sysfs, port->netdev, sizeof(port->netdev), reader->path,
		       "gid_attrs/ndevs/0"))
		return;
	sysfs_resolve(sysfs, net, reader->device_path, "device/net");
	list = sysfs_list(sysfs, net, ".");
	for (size_t i = 0; i < list.count && !port->netdev[0]; i++)
		if (sysfs_resolve(sysfs, path, net, list.names[i]) &&
		    (list.count == 1 || sysfs_number(sysfs, path, "dev_port") + 1 == port->number))
			string_copy(port->netdev, list.names[i]);
	free(list.names);
}

/* Each sysfs file would query the port again, while netlink gives everything for one query. */
static bool read_state(struct port_reader *reader, char netdev[IF_NAMESIZE])
{
	struct port *port = &reader->port;

	if (reader->device) {
		struct nldev_port found = nldev_port(reader->sources->nldev,
						     reader->device->info.index, port->number);

		string_copy(port->state, name_of_port_state(found.state) ?: "");
		string_copy(port->phys_state, name_of_physical_state(found.physical_state) ?: "");
		string_copy_sized(netdev, IF_NAMESIZE, found.netdev);
	} else if (reader->path[0] && read_word(reader, port->state, "state")) {
		read_word(reader, port->phys_state, "phys_state");
	}
	return port->state[0];
}

static struct link_hints read_hints(const struct port_reader *reader)
{
	const struct sysfs *sysfs = &reader->sources->sysfs;
	struct link_hints hints = { reader->device ? reader->device->port_events : 0, UNKNOWN, "" };
	char path[SYSFS_PATH_SIZE];

	if (reader->port.netdev[0] &&
	    sysfs_resolve(sysfs, path, "class/net", reader->port.netdev)) {
		hints.carrier_changes = sysfs_number(sysfs, path, "carrier_changes");
		sysfs_read(sysfs, hints.operstate, sizeof(hints.operstate), path, "operstate");
	}
	return hints;
}

/* The port's state may change a moment after its interface's, so each change causes two reads. */
void port_reader_watch_link(struct port_reader *reader)
{
	struct link_hints hints = read_hints(reader);
	bool changed = hints.port_events != reader->hints.port_events ||
		       hints.carrier_changes != reader->hints.carrier_changes ||
		       strcmp(hints.operstate, reader->hints.operstate) != 0;

	if (changed || reader->hints_changed || reader->sources->settings->sysfs)
		reader->state_due_ns = reader->rate_due_ns = 0;
	reader->hints = hints;
	reader->hints_changed = changed;
}

static unsigned int query_cost(const struct port_reader *reader)
{
	return port_reader_charge(reader, strcmp(reader->port.link_layer, "Ethernet") != 0 ?
						  COST_INFINIBAND_LINK :
						  COST_ETHERNET_LINK);
}

unsigned int port_reader_link_cost(const struct port_reader *reader, uint64_t now_ns)
{
	unsigned int queries = now_ns >= reader->rate_due_ns;

	if (now_ns >= reader->state_due_ns)
		queries += reader->device ? 1 : 2;
	return queries * query_cost(reader);
}

/* Returns whether the state has changed. */
static bool update_state(struct port_reader *reader, uint64_t now_ns)
{
	char former[PORT_WORD_SIZE], netdev[IF_NAMESIZE] = "";
	struct port *port = &reader->port;

	reader->state_due_ns = now_ns + LINK_PERIOD_NS;
	string_copy(former, port->state);
	port->state[0] = port->phys_state[0] = '\0';
	if (backoff_allows(&reader->state_backoff, now_ns))
		backoff_note(&reader->state_backoff, now_ns, read_state(reader, netdev));
	if (!strcmp(former, port->state))
		return false;
	if (reader->device)
		string_copy(port->netdev, netdev);
	if (!port->netdev[0])
		find_netdev(reader);
	if (!former[0])
		reader->hints = read_hints(reader);
	return true;
}

bool port_reader_read_link(struct port_reader *reader, uint64_t now_ns)
{
	bool changed = now_ns >= reader->state_due_ns && update_state(reader, now_ns);
	bool rate_is_due = now_ns >= reader->rate_due_ns;

	if (changed) {
		reader->rate_backoff = (struct backoff){};
		reader->rate_due_ns = 0;
		rate_is_due = rate_is_due || firmware_take(query_cost(reader), 0);
	}
	if (!rate_is_due)
		return changed;
	reader->rate_due_ns = now_ns + RATE_PERIOD_NS;
	if (backoff_allows(&reader->rate_backoff, now_ns)) {
		reader->port.rate_bps = read_rate(reader);
		backoff_note(&reader->rate_backoff, now_ns, reader->port.rate_bps != UNKNOWN);
	}
	return changed;
}
