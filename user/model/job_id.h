/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The schedulers, and the forms of their jobs' ids. Any text may be NULL. */
#ifndef MODEL_JOB_ID_H
#define MODEL_JOB_ID_H

#include <stdint.h>

#include "model/tags.h"

#define SCHEDULER_SLURM "slurm"
#define SCHEDULER_PBS "pbs"
#define SCHEDULER_TORQUE "torque"
#define SCHEDULER_LSF "lsf"
#define SCHEDULER_FLUX "flux"
#define SCHEDULER_NOMAD "nomad"

/* U+0192. Flux also accepts, and in unit names writes, a plain 'f'. */
#define FLUX_PREFIX "\xc6\x92"
#define UUID_LENGTH 36

/* NUMBER[INDEX].SERVER, as PBS and Torque write it. LSF has no server. */
struct numbered_id {
	uint64_t number;
	int64_t index;	       /* UNKNOWN outside an array, and for "[]" */
	char server[TAG_SIZE]; /* may be empty */
};

bool job_id_parse(const char *text, struct numbered_id *id);
const char *job_id_format(const struct numbered_id *id, char room[TAG_SIZE]);

/* Takes the F58 form, with either prefix. */
bool job_id_parse_flux(const char *text, uint64_t *id);
/* The same id with FLUX_PREFIX, or NULL if `text` is not in the F58 form. */
const char *job_id_format_flux(const char *text, char room[TAG_SIZE]);

/* Whether it is one of Slurm's unique ids, which do not hold the job's number. */
bool job_id_is_sluid(const char *text);
/* As Nomad's allocations have. */
bool job_id_is_uuid(const char *text);

static inline bool job_is_under(const struct tags *tags, const char *scheduler)
{
	return tags_is(tags, TAG_SCHEDULER, scheduler);
}

/* Whether the allocation stands in for the job's id, which only the environment has. */
static inline bool job_is_unnamed(const struct tags *tags)
{
	return tags_is(tags, TAG_JOB_ID, tags->of[TAG_ALLOCATION]);
}

#endif
