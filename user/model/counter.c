// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/counter.h"

#include <string.h>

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

/* Drivers' own names for traffic. A driver that has two lines counts a part under each. */
static const char *const traffic[][TRAFFIC_SUMS] = {
	/* efa, bnxt_re */
	{ "tx_bytes", "rx_bytes", "tx_pkts", "rx_pkts" },
	/* erdma: upstream, then the vendor's */
	{ "tx_bytes_cnt", "rx_bytes_cnt", "tx_packets_cnt", "rx_packets_cnt" },
	{ "hw_tx_bytes_cnt", "hw_rx_bytes_cnt", "hw_tx_packets_cnt", "hw_rx_packets_cnt" },
	/* ionic */
	{ "tx_rdma_ucast_bytes", "rx_rdma_ucast_bytes", "tx_rdma_ucast_pkts",
	  "rx_rdma_ucast_pkts" },
	{ "tx_rdma_mcast_bytes", "rx_rdma_mcast_bytes", "tx_rdma_mcast_pkts",
	  "rx_rdma_mcast_pkts" },
	/* irdma */
	{ "ip4OutOctets", "ip4InOctets", "ip4OutPkts", "ip4InPkts" },
	{ "ip6OutOctets", "ip6InOctets", "ip6OutPkts", "ip6InPkts" },
	/* rxe, then hns */
	{ "sent_bytes", "rcvd_bytes", "sent_pkts", "rcvd_pkts" },
	{ "", "", "tx_pkt", "rx_pkt" },
};

/* Every other counter is classified by the first of these words that its name contains. */
static const struct {
	const char *part;
	enum port_sum sum;
} words[] = {
	/* These duplicate another counter, or do not count packets. */
	{ "flush", SUM_NONE },
	{ "bytes", SUM_NONE },
	{ "slow_restart", SUM_NONE },
	{ "doorbell", SUM_NONE },
	/* It has "err" in it. */
	{ "deferred", SUM_NONE },

	{ "drop", SUM_DROPS },
	{ "discard", SUM_DROPS },
	{ "out_of_buffer", SUM_DROPS },
	{ "outof_buf", SUM_DROPS },
	{ "cnp", SUM_CONGESTION },
	{ "ecn", SUM_CONGESTION },
	{ "_ce_", SUM_CONGESTION },
	{ "err", SUM_ERRORS },
	{ "exceed", SUM_ERRORS },
	{ "timeout", SUM_ERRORS },
	{ "retrans", SUM_ERRORS },
	{ "retx", SUM_ERRORS },
	{ "_nak", SUM_ERRORS },
	{ "out_of_seq", SUM_ERRORS },
	{ "dup", SUM_ERRORS },
	{ "inval", SUM_ERRORS },
	{ "icrc", SUM_ERRORS },
	{ "link_downed", SUM_ERRORS },
};

static enum port_sum sum_of_drivers(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(traffic); i++)
		for (int sum = 0; sum < TRAFFIC_SUMS; sum++)
			if (name[0] && !strcmp(name, traffic[i][sum]))
				return sum;
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasestr(name, words[i].part))
			return words[i].sum;
	return SUM_NONE;
}

struct counter counter_new(const char *name, enum counter_origin origin)
{
	struct counter counter = {
		.origin = origin, .sum = SUM_NONE, .scale = 1, .highest = UINT64_MAX
	};

	string_copy(counter.name, name);
	if (origin == ORIGIN_DRIVER)
		counter.sum = sum_of_drivers(name);
	for (size_t i = 0; origin == ORIGIN_STANDARD && i < ARRAY_SIZE(standard); i++) {
		if (!strcmp(name, standard[i].name)) {
			counter.sum = standard[i].sum;
			counter.scale = standard[i].scale;
			counter.highest = (1ULL << standard[i].bits) - 1;
		}
	}
	return counter;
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
