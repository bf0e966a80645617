// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/counter.h"

#include <ctype.h>
#include <string.h>

#include "model/counter_names.h"
#include "util/text.h"
#include "util/util.h"

/* InfiniBand counts data in words, whatever the link's width. */
#define WORD 4

static const struct {
	const char *name;
	enum port_sum sum;
	unsigned int scale;
	unsigned int bits; /* the least; the first four have 64 on most cards */
} standard[] = {
	{ "port_xmit_data", SUM_TX_BYTES, WORD, 32 },
	{ "port_rcv_data", SUM_RX_BYTES, WORD, 32 },
	{ "port_xmit_packets", SUM_TX_PACKETS, 1, 32 },
	{ "port_rcv_packets", SUM_RX_PACKETS, 1, 32 },
	{ "port_xmit_wait", SUM_CONGESTION, 1, 32 },
	{ "port_xmit_discards", SUM_DROPS, 1, 16 },
	{ "VL15_dropped", SUM_DROPS, 1, 16 },
	{ "symbol_error", SUM_ERRORS, 1, 16 },
	{ "port_rcv_errors", SUM_ERRORS, 1, 16 },
	{ "port_rcv_remote_physical_errors", SUM_ERRORS, 1, 16 },
	{ "port_rcv_switch_relay_errors", SUM_ERRORS, 1, 16 },
	{ "link_error_recovery", SUM_ERRORS, 1, 8 },
	{ "link_downed", SUM_ERRORS, 1, 8 },
	{ "port_xmit_constraint_errors", SUM_ERRORS, 1, 8 },
	{ "port_rcv_constraint_errors", SUM_ERRORS, 1, 8 },
	{ "local_link_integrity_errors", SUM_ERRORS, 1, 4 },
	{ "excessive_buffer_overrun_errors", SUM_ERRORS, 1, 4 },
};

static bool ends_pattern(char c)
{
	return !c || c == ' ';
}

/* After a mismatch, the latest star takes one more character. */
static bool matches(const char *pattern, const char *name)
{
	const char *star = NULL, *taken = NULL;

	while (*name) {
		if (*pattern == '*') {
			star = ++pattern;
			taken = name;
		} else if (!ends_pattern(*pattern) &&
			   (*pattern == '?' ||
			    tolower(*pattern) == tolower((unsigned char)*name))) {
			pattern++;
			name++;
		} else if (star) {
			pattern = star;
			name = ++taken;
		} else {
			return false;
		}
	}
	return ends_pattern(pattern[strspn(pattern, "*")]);
}

static bool matches_any(const char *patterns, const char *name)
{
	for (const char *at = patterns; at && *at; at += *at == ' ') {
		if (matches(at, name))
			return true;
		at = strchrnul(at, ' ');
	}
	return false;
}

static enum counter_role role_under(const struct counter_rule *rule, const char *name)
{
	if (matches_any(rule->names, name))
		return rule->parts ? ROLE_WHOLE : ROLE_PLAIN;
	if (matches_any(rule->parts, name))
		return ROLE_PART;
	if (matches_any(rule->excess, name))
		return ROLE_EXCESS;
	return matches_any(rule->details, name) ? ROLE_DETAIL : ROLE_UNCLASSIFIED;
}

bool counter_classify(struct counter *counter, const struct counter_rule *rules)
{
	char name[COUNTER_NAME_SIZE];

	/* mlx5 gives a representor's counters a prefix, and hfi1 its narrow ones a suffix. */
	string_copy(name, text_after(counter->name, "vport_") ?: counter->name);
	*strchrnul(name, ',') = '\0';
	for (const struct counter_rule *rule = rules; rule->names; rule++) {
		enum counter_role role = role_under(rule, name);

		if (role == ROLE_UNCLASSIFIED)
			continue;
		counter->role = role;
		counter->rule = rule;
		counter->sum = role == ROLE_EXCESS ? SUM_NONE : rule->sum;
		return true;
	}
	return false;
}

struct counter counter_new(const char *name, enum counter_origin origin)
{
	struct counter counter = {
		.origin = origin, .sum = SUM_NONE, .scale = 1, .highest = UINT64_MAX
	};

	string_copy(counter.name, name);
	if (origin == ORIGIN_DRIVER)
		counter_classify(&counter, rdma_rules);
	for (size_t i = 0; origin == ORIGIN_STANDARD && i < ARRAY_SIZE(standard); i++) {
		if (strcmp(name, standard[i].name) != 0)
			continue;
		/* A rule says whether a driver has the same count under a name of its own. */
		if (standard[i].sum < TRAFFIC_SUMS || !counter_classify(&counter, rdma_rules))
			counter.role = ROLE_PLAIN;
		counter.sum = standard[i].sum;
		counter.scale = standard[i].scale;
		counter.highest = (1ULL << standard[i].bits) - 1;
	}
	return counter;
}

bool counter_is_unclassified(const struct counter *counter)
{
	return counter->origin == ORIGIN_DRIVER && counter->role == ROLE_UNCLASSIFIED;
}

bool counter_has_value(const struct counter *counter)
{
	return counter->state != COUNTER_UNREAD && counter->state != COUNTER_FAILED &&
	       counter->state != COUNTER_SKIPPED;
}

bool counter_is_usable(const struct counter *counter)
{
	return counter_has_value(counter) && counter->state != COUNTER_STUCK;
}

void counter_advance(struct counter *counter, const uint64_t *value)
{
	/* After a failure, the change would be that of several intervals, and look like a spike. */
	bool follows = counter_has_value(counter);

	counter->change = 0;
	if (!value) {
		counter->state = COUNTER_FAILED;
		return;
	}
	if (*value > counter->highest)
		counter->highest = UINT64_MAX;
	if (*value == counter->highest || *value > UINT64_MAX / counter->scale)
		counter->state = COUNTER_STUCK;
	else if (!follows)
		counter->state = COUNTER_FIRST;
	else if (*value < counter->value)
		counter->state = COUNTER_WENT_BACK;
	else
		counter->state = COUNTER_GOOD;
	if (counter->state == COUNTER_GOOD)
		counter->change = *value - counter->value;
	counter->value = *value;
}

void counter_hold(struct counter *counter)
{
	counter->change = 0;
	counter->seconds = 0;
	if (counter_is_usable(counter))
		counter->state = COUNTER_HELD;
}

void counter_skip(struct counter *counter)
{
	counter->change = 0;
	counter->state = COUNTER_SKIPPED;
}

const char *name_of_sum(enum port_sum sum)
{
	static const char *const names[] = { "tx_bytes", "rx_bytes", "tx_packets", "rx_packets",
					     "drops",	 "errors",   "congestion", NULL };

	return names[sum];
}
