// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/port.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"
#include "util/util.h"

/* Less than this share of a port's bytes may only have been counted in another interval. */
#define NOTABLE_SHARE 0.1

static struct port copy_one(const struct port *port)
{
	struct port copy = *port;

	copy.counters = must_copy(port->counters, port->counter_count * sizeof(struct counter));
	return copy;
}

void port_add_member(struct port *port, const struct port *member)
{
	if (port->member_count == MAX_MEMBERS)
		return;
	port->members = must_resize(port->members, port->member_count + 1, sizeof(*member));
	port->members[port->member_count++] = copy_one(member);
}

struct port port_copy(const struct port *port)
{
	struct port copy = copy_one(port);

	copy.members = NULL;
	copy.member_count = 0;
	for (size_t i = 0; i < port->member_count; i++)
		port_add_member(&copy, &port->members[i]);
	return copy;
}

void port_free(struct port *port)
{
	for (size_t i = 0; i <= port->member_count; i++)
		free(port_or_member(port, i)->counters);
	free(port->members);
}

void port_add_counter(struct port *port, const struct counter *counter)
{
	port->counters = must_resize(port->counters, port->counter_count + 1, sizeof(*counter));
	port->counters[port->counter_count++] = *counter;
}

void port_add_interface(struct port *port, const struct port *interface)
{
	for (size_t i = 0; i < interface->counter_count; i++) {
		const struct counter *counter = &interface->counters[i];
		struct counter *chosen = (struct counter *)port_find_counter(port, counter->name);

		/* --counter has it read at every interval. */
		if (chosen) {
			chosen->sum = counter->sum;
			chosen->role = counter->role;
			chosen->rule = counter->rule;
		} else {
			port_add_counter(port, counter);
		}
	}
	port->ethtool_is_late = interface->ethtool_is_late;
	port->lacks_ethtool = interface->lacks_ethtool;
}

struct port *port_find_member(const struct port *port, const char *netdev)
{
	for (size_t i = 0; i < port->member_count; i++)
		if (!strcmp(port->members[i].netdev, netdev))
			return &port->members[i];
	return NULL;
}

const struct counter *port_find_counter(const struct port *port, const char *name)
{
	for (size_t i = 0; i < port->counter_count; i++)
		if (!strcasecmp(port->counters[i].name, name))
			return &port->counters[i];
	return NULL;
}

int port_compare(const void *first, const void *second)
{
	const struct port *a = first, *b = second;

	return strverscmp(a->device, b->device)	     ?:
		       COMPARE(a->number, b->number) ?:
		       strverscmp(a->is_member ? a->netdev : "", b->is_member ? b->netdev : "");
}

int port_compare_on_hosts(const void *a, const void *b)
{
	return strverscmp(((const struct port *)a)->host, ((const struct port *)b)->host) ?:
		       port_compare(a, b);
}

/* ACTIVE_DEFER too. */
bool port_is_active(const struct port *port)
{
	return text_after(port->state, "ACTIVE");
}

bool port_has_no_link(const struct port *port)
{
	return !strcmp(port->state, "DOWN");
}

const char *port_name(char text[PORT_NAME_SIZE], const struct port *port)
{
	snprintf(text, PORT_NAME_SIZE, "%s/%u", port->device, port->number);
	if (port->is_member)
		text_append(text, PORT_NAME_SIZE, " %s", port->netdev);
	return text;
}

const char *port_label(char text[PORT_NAME_SIZE], const struct port *port)
{
	if (!port->is_member)
		return port_name(text, port);
	snprintf(text, PORT_NAME_SIZE, "  %s", port->netdev);
	return text;
}

double port_seconds(const struct port *port, double seconds)
{
	return port->seconds > 0 ? port->seconds : seconds;
}

uint64_t port_other_bytes(const struct port *port, int way)
{
	const struct port_figure *rest = &port->account.unaccounted[way];
	uint64_t other = rest->value - MIN(rest->value, port->account.of_peers[way]);
	double headers = (double)port->sums[SUM_TX_PACKETS + way].value * MAX_HEADER_BYTES;

	if (!rest->known ||
	    (double)other - headers <= NOTABLE_SHARE * (double)port->sums[way].value)
		return 0;
	return other;
}
