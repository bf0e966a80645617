/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What a command asks the collector for. */
#ifndef MODEL_SETTINGS_H
#define MODEL_SETTINGS_H

#include <stddef.h>
#include <stdint.h>

#include "abi/raw_event.h"
#include "model/filter.h"

#define MAX_CHOSEN_COUNTERS 16

/* Most counters cost a firmware command for each reading. Each level has those before it. */
enum port_wants {
	PORTS_NONE,
	PORTS_STATE,   /* and the chosen counters */
	PORTS_TRAFFIC, /* bytes and packets */
	PORTS_HEALTH,  /* drops, errors and congestion */
	PORTS_ALL,
};

struct port_settings {
	enum port_wants wants;
	const char *sysfs; /* a copy, and then nothing of the live host is read; or NULL */
	const char *chosen[MAX_CHOSEN_COUNTERS];
	size_t chosen_count;
	uint64_t interval_ns;
	uint64_t health_period_ns; /* the least between two readings of those; zero: no limit */
};

/* --gpus */
enum gpu_choice {
	GPUS_AUTO,
	GPUS_ALWAYS, /* even those that have no link up, or cannot be read */
	GPUS_NEVER,
	GPUS_ONLY, /* the same as always, and no ports */
};

struct gpu_settings {
	enum gpu_choice choice;
	bool wanted;
	bool follows_cuda; /* NVML is kept open only while some process uses CUDA */
};

/* --source: how the sends of processes are counted. */
enum source_choice {
	SOURCE_AUTO,  /* read queues where possible, else uprobes on a budget */
	SOURCE_PROBE, /* uprobes, whatever they cost */
	SOURCE_RING,  /* read queues, and hook no data path */
};

/* What the command will show. The rest is neither hooked nor read. */
struct trace_wants {
	bool sends;
	bool calls;
	bool mrs; /* with `calls`: what owners hold, and kernel ULPs' polls */
	bool outstanding;
	bool origins;
	bool connections;   /* with `sends` and `outstanding` */
	bool attributes;    /* with `connections`: what a QP's two ends must agree on */
	bool latency;	    /* with `sends` */
	bool kernel_timing; /* with `latency`: also where that costs the job, in the kernel's hooks
			     */
	bool ucx;	    /* with `sends` */
	enum events_wanted events; /* with `calls` */
};

/* A failure's hint goes by what was posted, where that can be read from the queues. */
static inline bool wants_send_queues(const struct trace_wants *wants)
{
	return wants->sends || wants->events;
}

/* How many like failures in a second get an event each, if `max_events` successes do. */
static inline uint32_t max_failures(uint32_t max_events)
{
	return max_events / 10 ?: 1;
}

struct trace_settings {
	struct filter filter;
	struct trace_wants wants;
	struct port_settings ports;
	struct gpu_settings gpus;
	uint32_t max_events;   /* of a kind, from one owner in a second */
	const char *host_root; /* where the host's files are; NULL if they are ours */
	uint32_t max_qps;
	bool awaits_listing; /* start-up lasts until every QP is listed, however long that takes */
	pid_t held_pid;	     /* a process that will exec once tracing has begun, or zero */
	uint64_t sample_period_ns; /* the mean, for connections; zero: the default */
	bool polls_finely;	   /* for a histogram of latency, and not only for its mean */
	bool no_return_probes;
	enum source_choice source;
	double overhead; /* of one CPU, for each process */
};

#endif
