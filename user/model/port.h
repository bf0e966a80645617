/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What one port carried in one interval, by its own counters. */
#ifndef MODEL_PORT_H
#define MODEL_PORT_H

#include <net/if.h>

#include "model/counter.h"
#include "model/event.h"

#define PORT_WORD_SIZE 32
#define PORT_NAME_SIZE (DEVICE_NAME_SIZE + 16 + IF_NAMESIZE)
/* Of a bond. A NIC offloads up to eight. */
#define MAX_MEMBERS 16
/* Those of a RoCE v2 write over IPv6 with a VLAN tag, and an acknowledgement's share. */
#define MAX_HEADER_BYTES 128

struct port_figure {
	uint64_t value;
	bool known;
	bool partial; /* some of its counters are missing from it */
};

/* A port's bytes, reconciled with its owners' in each direction. */
struct port_account {
	uint64_t owned[DIRECTIONS];
	struct port_figure unaccounted[DIRECTIONS];
	uint64_t unaccounted_so_far[DIRECTIONS];
	/* The most of those that peers can have read or written, by the QPs' packets. */
	uint64_t of_peers[DIRECTIONS];
};

/*
 * A port, or a member of its bond. A member's traffic is part of its port's, and so are its drops,
 * errors and congestion. The texts are empty for what is not known.
 */
struct port {
	const char *host; /* only in replay */
	char device[DEVICE_NAME_SIZE];
	uint32_t number;
	char driver[PORT_WORD_SIZE];
	char link_layer[PORT_WORD_SIZE];
	char netdev[IF_NAMESIZE];
	char state[PORT_WORD_SIZE];
	char phys_state[PORT_WORD_SIZE];
	int64_t rate_bps;
	bool out_of_sight;    /* the mounted sysfs belongs to another network namespace */
	bool is_representor;  /* in switchdev mode, of another function */
	bool health_is_late;  /* drops, errors and congestion were delayed by --max-queries */
	bool ethtool_is_late; /* likewise, those of its interface */
	bool lacks_ethtool;   /* its interface is in another network namespace, or a copy of /sys */
	bool is_final;	      /* no later reading will make up for what is late */

	bool is_member; /* then `device` and `number` are its port's */
	double seconds; /* that a member's bytes and packets cover */
	struct port *members;
	size_t member_count;

	struct counter *counters;
	size_t counter_count;
	int sum_count; /* how many of the sums were asked for; the rest are not known */
	struct port_figure sums[PORT_SUMS];
	struct port_figure totals[PORT_SUMS]; /* since the counters began */
	char note[EVENT_HINT_SIZE];	      /* why a figure is missing or partial */
	struct port_account account;
};

/* The copy has its own counters and members. */
struct port port_copy(const struct port *port);
void port_free(struct port *port);
void port_add_counter(struct port *port, const struct counter *counter);
/* Adds a copy, if there is room. */
void port_add_member(struct port *port, const struct port *member);
/* Adds the counters of its one interface, and the reasons why any are missing. */
void port_add_interface(struct port *port, const struct port *interface);
/* The port itself for zero, and then its members, up to `member_count`. */
static inline struct port *port_or_member(const struct port *port, size_t index)
{
	return index ? &port->members[index - 1] : (struct port *)port;
}
/* NULL if there is none. */
struct port *port_find_member(const struct port *port, const char *netdev);

/* Computes the sums, the totals and the note from the counters, its members' too. */
void port_sum_up(struct port *port);
/* Adds an earlier interval's changes. */
void port_add_earlier(struct port *port, const struct port *earlier);
void port_mark_partial(struct port *port, const char *why);

/* In any letter case; else NULL. */
const struct counter *port_find_counter(const struct port *port, const char *name);
/* The order of a snapshot's ports. */
int port_compare(const void *a, const void *b);
int port_compare_on_hosts(const void *a, const void *b);
bool port_is_active(const struct port *port);
bool port_has_no_link(const struct port *port);
/* As DEVICE/PORT, or DEVICE/PORT INTERFACE for a member. It is not escaped. Returns `text`. */
const char *port_name(char text[PORT_NAME_SIZE], const struct port *port);
/* The same, but a member has only its interface, indented, for the line below its port's. */
const char *port_label(char text[PORT_NAME_SIZE], const struct port *port);
/*
 * Its unaccounted bytes that peers' reads and writes do not explain. It is zero unless they are
 * well over what headers can be.
 */
uint64_t port_other_bytes(const struct port *port, int way);
/* The time that its bytes and packets cover, in an interval of that length. */
double port_seconds(const struct port *port, double seconds);

#endif
