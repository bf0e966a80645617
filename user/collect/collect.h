/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * All that the commands can ask of this host. Each function that returns an int explains its own
 * failures. Settings must outlast whatever was started with them.
 */
#ifndef COLLECT_COLLECT_H
#define COLLECT_COLLECT_H

#include "collect/topo/topo.h"
#include "model/doctor_report.h"
#include "model/driver.h"
#include "model/settings.h"

/* A collector yields snapshots, with as much as the command wants and the user may see. */
struct collector;

enum collector_mode {
	COLLECT_TRAFFIC, /* owners' traffic, and ports if they are wanted */
	COLLECT_QP_LIST, /* ports, and the QPs with no counts */
	COLLECT_PORTS,
};

enum wake_reason {
	WAKE_DEADLINE,
	WAKE_INTERRUPTED, /* `interrupt_fd` is readable */
	WAKE_ENDED,	  /* all the processes of -p have ended */
};

int collector_start(struct collector **collector, enum collector_mode mode,
		    const struct trace_settings *settings);
/* Takes NULL. */
void collector_stop(struct collector *collector);
/* Follows QPs as they come and go, until there is reason to return. */
enum wake_reason collector_wait(struct collector *collector, uint64_t deadline_ns,
				int interrupt_fd);
/* Fills the snapshot with what has happened since the previous one, or since the start. */
int collector_take(struct collector *collector, struct snapshot *snapshot, bool last);
/* For COLLECT_TRAFFIC. Returns how many there are; the caller frees the array. */
size_t collector_devices(const struct collector *collector, struct device_summary **summaries);

/* The process that a collector starts to read GPUs. Takes the arguments that it was given. */
int collector_serve_gpus(char *const *arguments);

/* A listing has the QPs that exist now, with no counts and no uprobes. */
struct listing;

/* Works without privilege, but only root learns every peer's address. Explains its failures. */
int listing_open(struct listing **listing, const struct trace_settings *settings);
/* Takes NULL. */
void listing_close(struct listing *listing);

/*
 * Waits for the limit on firmware commands until the deadline. With zero for that, it does one
 * report's share of the work. One that fails midway has said so, and leaves the rows that it found.
 */
int listing_take(struct listing *listing, struct snapshot *snapshot, uint64_t deadline_ns);
/* When the next listing is due, for callers that repeat it. */
uint64_t listing_next_ns(const struct listing *listing);
/* Whether all the processes of -p have ended. */
bool listing_has_ended(struct listing *listing);

/* Fails only if a filter names what is not there. */
int doctor_examine(struct doctor_report *report, const struct trace_settings *settings);

/* Reads the topology, but for NVLink, from sysfs and netlink. Clear it even after a failure. */
int survey_take(struct topology *topology, const struct trace_settings *settings);

#endif
