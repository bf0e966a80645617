/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Keeps what `rdmasnoop why` needs of the last seconds of each recording, or of this host. Each has
 * its own time, counted from its start, so no two hosts' clocks are ever compared.
 */
#ifndef MODEL_WHY_WATCH_H
#define MODEL_WHY_WATCH_H

#include "model/snapshot.h"

/* Unless the user says otherwise. */
#define WATCH_SECONDS 5

/* One recording, or the live host. */
struct watched_file {
	const char *host;
	enum connection_scope scope;
	bool is_damaged;
	uint64_t end_ns; /* on its host's wall clock */
	double seconds;	 /* its length so far */
	double moved_at; /* when a process last had traffic on any kind of QP; zero if none had */
	double ended_at; /* when a connection last did */
	bool has_unlisted_queues;
	struct snapshot ports; /* as they last were */
	struct index histories;
	size_t kept_count; /* of those, when ended ones were last dropped */
};

/* What a connection did in some time. */
struct activity {
	double credit_seconds;
	double flight_seconds;
	double waiting_seconds;
	double longest_credit_seconds;
	double wrs;
	double bytes;
	double samples;
};

/* An interval in which a connection was recorded. */
struct step {
	double start;
	double end;
	struct activity activity;
	int32_t credits;
	int32_t delivered;
};

/* What a connection's queues held. */
struct queues {
	struct pending credits;
	struct pending in_flight;
	struct pending unpolled;
	int64_t receives;
	int64_t delivered;
};

/* A connection as it last was, with its recent past. Times are its file's. */
struct history {
	struct qp_attributes attributes; /* the latest that were recorded */
	struct connection last;		 /* before it ended, if it has */
	struct queues last_seen;	 /* if they can no longer be read */
	double unseen_at;		 /* the end of the interval in which that began, or zero */
	const struct watched_file *file;
	double recorded_at;
	double until;	      /* the end of the time that is judged */
	double seconds;	      /* and its length */
	double moved_at;      /* when anything last did */
	double data_at;	      /* when payload last did; keepalives have none */
	double running_at;    /* when its process was last seen not to be stopped */
	int64_t known_rq_psn; /* the latest that was read, however old */
	bool has_ended;
	struct step *steps; /* oldest first; the first may end before the time that is judged */
	size_t step_count;
};

/* Starts as zeros, but for `seconds`. */
struct watch {
	double seconds; /* how much of each file's end is judged */
	struct watched_file **files;
	size_t file_count;
	struct snapshot texts;
};

/* Frames of one file must come in their order. */
void watch_add(struct watch *watch, const struct frame *frame);
/* Brings every history up to its file's end. The caller frees the array, and not what is in it. */
struct history **watch_finish(struct watch *watch, size_t *count);
void watch_clear(struct watch *watch);

/* Over a part of the time that is judged, which runs from 0 to 1. */
struct activity history_activity(const struct history *history, double from, double to);
/* The step that was its latest at that time, or NULL. */
const struct step *history_step_at(const struct history *history, double time);

#endif
