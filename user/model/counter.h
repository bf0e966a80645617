/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* One of a port's counters: what its name means, and what two readings of it show. */
#ifndef MODEL_COUNTER_H
#define MODEL_COUNTER_H

#include <stdbool.h>
#include <stdint.h>

#define COUNTER_NAME_SIZE 64

/* The figures that counters are summed into. A direction's bytes come first: TX, then RX. */
enum port_sum {
	SUM_TX_BYTES,
	SUM_RX_BYTES,
	SUM_TX_PACKETS,
	SUM_RX_PACKETS,
	SUM_DROPS,
	SUM_ERRORS,
	SUM_CONGESTION,
	PORT_SUMS,
	SUM_NONE = PORT_SUMS,
};

#define DIRECTIONS 2
#define TRAFFIC_SUMS SUM_DROPS

enum counter_origin {
	ORIGIN_STANDARD, /* InfiniBand's, under counters/ */
	ORIGIN_DRIVER,	 /* under hw_counters/, and over netlink */
	ORIGIN_ETHTOOL,	 /* `ethtool -S`. This and the next two are an interface's. */
	ORIGIN_IEEE,	 /* ethtool's standard statistics */
	ORIGIN_NETDEV,	 /* under class/net/ */
};

/*
 * What a counter adds to its sum. One fault can move both a whole and a part of the same rule, so
 * the rule adds only the greater of its wholes, less their excess, and its parts.
 */
enum counter_role {
	ROLE_UNCLASSIFIED, /* no rule knows it */
	ROLE_PLAIN,
	ROLE_WHOLE,
	ROLE_PART,
	ROLE_EXCESS, /* what a whole counts besides faults; its sum is SUM_NONE */
	ROLE_DETAIL, /* nothing: it is a duration, or it splits another counter up */
};

enum counter_state {
	COUNTER_UNREAD,
	COUNTER_FIRST, /* there is no reading to compare it with */
	COUNTER_FAILED,
	COUNTER_SKIPPED,   /* it was due, but the limit on firmware commands had no room */
	COUNTER_STUCK,	   /* at its highest value, where InfiniBand's stop */
	COUNTER_WENT_BACK, /* it was reset, or it wrapped */
	COUNTER_HELD,	   /* not read in this interval: its value is older */
	COUNTER_GOOD,	   /* the only state in which `change` is known */
};

struct counter {
	char name[COUNTER_NAME_SIZE];
	enum counter_origin origin;
	enum port_sum sum;
	enum counter_role role;
	const struct counter_rule *rule; /* or NULL */
	unsigned int scale;		 /* what one count adds to the sum */
	uint64_t highest;
	bool chosen; /* by --counter */

	enum counter_state state;
	uint64_t value;
	uint64_t change;
	double seconds; /* that an interface's change covers, as it may span several intervals */
};

/* An interface's counter is not classified yet, as that depends on its driver. */
struct counter counter_new(const char *name, enum counter_origin origin);
/* Takes an interval's reading. `value` is NULL if that failed. */
void counter_advance(struct counter *counter, const uint64_t *value);
/*
 * For an interval with no reading. A hold keeps the baseline of the next change; a skip does not.
 */
void counter_hold(struct counter *counter);
void counter_skip(struct counter *counter);
bool counter_has_value(const struct counter *counter);
/* It has a value, and is not stuck. */
bool counter_is_usable(const struct counter *counter);
/* It is a driver's, and nothing is known of its meaning. */
bool counter_is_unclassified(const struct counter *counter);

/* Its name in JSON. */
const char *name_of_sum(enum port_sum sum);

#endif
