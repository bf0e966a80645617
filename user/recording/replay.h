/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Any number of recordings as one series of frames, filtered, with hosts and their peers named. */
#ifndef RECORDING_REPLAY_H
#define RECORDING_REPLAY_H

#include <sys/stat.h>

#include "model/command.h"
#include "model/filter.h"
#include "model/join.h"
#include "model/snapshot.h"

enum replay_order {
	REPLAY_TO_LIST, /* by end time; each frame has its own ports */
	REPLAY_TO_SUM,	/* by start time; a port's counts come from one file at a time */
};

struct replay_facts {
	size_t files;
	size_t hosts;
	const char *first_host;
	uint64_t first_boot_ns; /* that file's `boot_ns` */
	uint64_t start_ns;	/* of the earliest frame; zero if there is none */
	bool has_loose_clock;	/* some host's clock was not synchronized */
	bool has_damage;	/* so far */
	bool is_cut_off;	/* once they have been read: some file has no last line */
};

struct replay;

/* Reads the headers, and logs any failure. The filter must outlive the replay. */
int replay_open(struct replay **replay, char *const *paths, const struct filter *filter,
		enum replay_order order);
/* Accepts NULL. It frees the texts that frames point to. */
void replay_close(struct replay *replay);

/*
 * Scans every file except pipes in advance, to learn which addresses its QPs use, and who holds
 * their other ends. Without that, a peer's host may be known only from some frame on, and its owner
 * only if its own recording names it.
 */
void replay_survey(struct replay *replay);
/* From now on, every frame goes into this join, which the replay owns and the caller finishes. */
struct join *replay_join(struct replay *replay);

/* The frame's snapshot is the caller's to clear. Returns false at the end. */
bool replay_next(struct replay *replay, struct frame *frame);
struct replay_facts replay_facts(const struct replay *replay);
/* Those of the files that have one, once they have been read. The caller frees the array. */
struct recorded_command *replay_commands(const struct replay *replay, size_t *count);
/* Whether that is one of its files. */
bool replay_reads(const struct replay *replay, const struct stat *status);

#endif
