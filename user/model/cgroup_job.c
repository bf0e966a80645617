// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/cgroup_job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/job_id.h"
#include "util/text.h"
#include "util/util.h"

static void set_job(struct tags *tags, const char *scheduler, const char *id,
		    const char *allocation)
{
	if (!id)
		return;
	tags_set(tags, TAG_SCHEDULER, scheduler);
	tags_set(tags, TAG_JOB_ID, id);
	tags_set(tags, TAG_ALLOCATION, allocation);
}

static void set_numbered(struct tags *tags, const char *scheduler, const char *text)
{
	struct numbered_id id;
	char room[TAG_SIZE];

	if (job_id_parse(text, &id))
		set_job(tags, scheduler, job_id_format(&id, room), NULL);
}

static const char *up_to_dot(const char *text, char room[TAG_SIZE])
{
	snprintf(room, TAG_SIZE, "%.*s", (int)strcspn(text, "."), text);
	return room;
}

/* slurm/uid_7/job_42 or slurmstepd.scope/job_42; from 26.05, slurmstepd.scope/SLUID. */
static void read_slurm(struct tags *tags, const char *name)
{
	if (text_is_made_of(text_after(name, "job_"), TEXT_DIGITS))
		set_job(tags, SCHEDULER_SLURM, text_after(name, "job_"), NULL);
	else if (job_id_is_sluid(name))
		set_job(tags, SCHEDULER_SLURM, name, name);
}

/* systemd writes '-', '[' and ']' in a unit's name as \xNN. */
static void unescape(char to[TAG_SIZE], const char *from)
{
	while (*from) {
		const char *digits = text_after(from, "\\x");

		if (digits && strspn(digits, TEXT_DIGITS "abcdef") >= 2) {
			*to++ = (char)strtol((char[]){ digits[0], digits[1], '\0' }, NULL, 16);
			from = digits + 2;
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
}

/*
 * pbs_jobs.service/jobid/4102.head1, or before version 20 pbspro.slice/pbspro-4102.head1.slice or
 * pbspro/4102.head1. With cgroup v2, PBS Pro has jobs/4102.N, which has neither the server nor a
 * subjob's index.
 */
static void read_pbs(struct tags *tags, const char *name, const char *parent)
{
	const char *unit = text_after(name, parent);
	char id[TAG_SIZE];

	unescape(id, unit && unit[0] == '-' ? unit + 1 : name);
	if (!strcmp(parent, "jobs"))
		up_to_dot(name, id);
	else if (text_ends_with(id, ".orphan"))
		*strrchr(id, '.') = '\0';
	set_numbered(tags, SCHEDULER_PBS, id);
}

/* lsf/CLUSTER/job.123[4].PID.TIME */
static void read_lsf(struct tags *tags, const char *name)
{
	char id[TAG_SIZE];

	set_numbered(tags, SCHEDULER_LSF, up_to_dot(text_after(name, "job.") ?: "", id));
}

/* nomad/ALLOCATION.TASK, or nomad.slice/share.slice/ALLOCATION.TASK.scope. */
static void read_nomad(struct tags *tags, const char *name)
{
	char id[TAG_SIZE];

	if (job_id_is_uuid(up_to_dot(name, id)))
		set_job(tags, SCHEDULER_NOMAD, id, id);
}

/* With sdexec, each job has a unit such as imp-shell-RANK-fTE9HHdZvi3.service. */
static void read_flux(struct tags *tags, const char *name)
{
	const char *rank = text_after(text_after(name, "imp-") ?: name, "shell-");
	const char *id = rank ? text_after(rank + strspn(rank, TEXT_DIGITS), "-") : NULL;
	char plain[TAG_SIZE], room[TAG_SIZE];

	if (id && text_ends_with(id, ".service"))
		set_job(tags, SCHEDULER_FLUX, job_id_format_flux(up_to_dot(id, plain), room), NULL);
}

/* A site can change PBS's prefix, which leaves only PREFIX.service/jobid to go by. */
static const char *scheduler_of(const char *name, const char *parent)
{
	static const char *const pbs[] = { "pbs_jobs", "pbs_jobs.service", "pbspro",
					   "pbspro.service", NULL };
	static const char *const others[] = { SCHEDULER_TORQUE, SCHEDULER_LSF, SCHEDULER_NOMAD };

	if (!strcmp(name, "slurm") || text_after(name, "slurm_") || strstr(name, "slurmstepd"))
		return SCHEDULER_SLURM;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (!strcmp(name, others[i]))
			return others[i];
	if (!strcmp(name, "jobid") && text_ends_with(parent, ".service"))
		return SCHEDULER_PBS;
	return text_is_among(name, pbs) ? SCHEDULER_PBS : NULL;
}

static void read_job(struct tags *tags, const char *above, const char *name, const char *parent)
{
	if (!strcmp(above, SCHEDULER_SLURM))
		read_slurm(tags, name);
	else if (!strcmp(above, SCHEDULER_PBS))
		read_pbs(tags, name, parent);
	else if (!strcmp(above, SCHEDULER_TORQUE))
		set_numbered(tags, SCHEDULER_TORQUE, name);
	else if (!strcmp(above, SCHEDULER_LSF))
		read_lsf(tags, name);
	else if (!strcmp(above, SCHEDULER_NOMAD) && !tags->of[TAG_JOB_ID])
		read_nomad(tags, name);
	else
		read_flux(tags, name);
}

/*
 * A job's user may make cgroups below it, so the outermost job stays. Nomad's is the exception:
 * like a pod, its task may be another scheduler's daemon.
 */
void cgroup_job_read(struct tags *tags, const char **above, const char *name, const char *parent)
{
	if (!tags->of[TAG_JOB_ID] || job_is_under(tags, SCHEDULER_NOMAD)) {
		read_job(tags, *above ?: "", name, parent);
		/* "slurm_a" or "nomad" may also be the name of an LSF cluster. */
		if (strcmp(parent, SCHEDULER_LSF) != 0)
			*above = scheduler_of(name, parent) ?: *above;
	} else if (job_is_under(tags, SCHEDULER_SLURM) &&
		   tags_is(tags, TAG_JOB_ID, text_after(parent, "job_") ?: parent)) {
		tags_offer(tags, TAG_JOB_STEP, text_after(name, "step_"));
	}
}
