/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The rate limit on reads that cost a card a firmware command: QP queries, link states and port
 * counters. The firmware also serves the jobs' own commands, one after another. Every such read
 * first takes its cost from here, whichever device it is for. Use it from the main thread only.
 */
#ifndef HOST_FIRMWARE_H
#define HOST_FIRMWARE_H

#include <stdbool.h>
#include <stdint.h>

/* In any second, by all of root's rdmasnoop processes together. */
#define FIRMWARE_DEFAULT_LIMIT 240

/* What each read costs mlx5, in commands. Other cards are charged the same. */
enum {
	COST_QP_QUERY = 1,
	COST_ETHERNET_LINK = 2,
	COST_INFINIBAND_LINK = 5,
	COST_STANDARD_COUNTER = 1,
	COST_DRIVER_COUNTERS = 4,
	COST_ETHTOOL_COUNTERS = 44, /* with their names */
	COST_IEEE_COUNTERS = 4,
	COST_NETDEV_COUNTERS = 4,
	COST_INTERFACE_SPEED = 4,
};

/* Gives this process a limit of its own, instead of a share of the host's. */
void firmware_set_limit(uint32_t per_second);
uint32_t firmware_limit(void);

/* How often reports are made. */
void firmware_set_interval(uint64_t interval_ns);
/* While QPs are being listed, reports leave half of the limit to the listing. */
void firmware_set_listing(bool listing);
/* What one report may spend, so that every report gets the same. */
unsigned int firmware_share(void);

/* How many commands could be issued now. */
unsigned int firmware_available(void);
/* Takes the cost if that leaves `reserve` for others. A cost of zero is never refused. */
bool firmware_take(unsigned int cost, unsigned int reserve);
/* The same, but waits for room. Gives up at the deadline, or if SIGINT or SIGTERM is pending. */
bool firmware_await(unsigned int cost, unsigned int reserve, uint64_t deadline_ns);
/* Waits likewise until each of the first reports can spend `wanted`, or its whole share. */
void firmware_await_report(unsigned int wanted);
/* For commands whose number is known only afterwards. */
void firmware_charge(unsigned int cost);

/* Sleeps until a read that was refused is worth trying again. Returns false as firmware_await(). */
bool firmware_pause(uint64_t deadline_ns);
/* The same time, for a caller that cannot sleep. */
uint64_t firmware_retry_ns(void);

#endif
