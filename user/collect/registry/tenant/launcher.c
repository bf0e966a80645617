// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Works out the job and the rank that a process's variables claim. */
#include "collect/registry/tenant/variables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/job_id.h"
#include "util/text.h"
#include "util/util.h"

/* Ranks, and the numbers of Slurm's and LSF's jobs, have 32 bits. */
#define MAX_DIGITS 10

/*
 * Innermost first. Under mpirun or torchrun, every rank of a node inherits the rank that the
 * scheduler gave its daemon. PBS and Torque number no ranks themselves.
 */
static const struct launcher {
	enum variable rank;
	enum variable size;
	const char *scheduler; /* set if the rank means nothing in another scheduler's job */
	int first;
} launchers[] = {
	{ ENV_RANK, ENV_WORLD_SIZE, NULL, 0 },
	{ ENV_OMPI_COMM_WORLD_RANK, ENV_OMPI_COMM_WORLD_SIZE, NULL, 0 },
	{ ENV_PMIX_RANK, NO_VARIABLE, NULL, 0 },
	{ ENV_PMI_RANK, ENV_PMI_SIZE, NULL, 0 },
	{ ENV_PALS_RANKID, NO_VARIABLE, NULL, 0 },
	{ ENV_FLUX_TASK_RANK, ENV_FLUX_JOB_SIZE, NULL, 0 },
	{ ENV_JSM_NAMESPACE_RANK, ENV_JSM_NAMESPACE_SIZE, SCHEDULER_LSF, 0 },
	{ ENV_SLURM_PROCID, ENV_SLURM_NTASKS, SCHEDULER_SLURM, 0 },
	{ ENV_LSF_PM_TASKID, NO_VARIABLE, SCHEDULER_LSF, 1 },
	{ ENV_NOMAD_ALLOC_INDEX, NO_VARIABLE, SCHEDULER_NOMAD, 0 },
};

static int64_t number_of(const struct variables *variables, enum variable variable)
{
	const char *text = variables->of[variable];

	return text_is_made_of(text, TEXT_DIGITS) && strlen(text) <= MAX_DIGITS ?
		       strtoll(text, NULL, 10) :
		       UNKNOWN;
}

static int64_t rank_of(const struct variables *variables, const struct launcher *launcher)
{
	int64_t number = number_of(variables, launcher->rank);

	return number < launcher->first ? UNKNOWN : number - launcher->first;
}

/* A launcher that gives the process another rank has counted its daemons, and not the ranks. */
static uint64_t find_world_size(const struct variables *variables, int64_t rank)
{
	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		int64_t own = rank_of(variables, &launchers[i]);
		int64_t size = number_of(variables, launchers[i].size);

		if (size != UNKNOWN && (own == UNKNOWN || own == rank))
			return size;
	}
	return 0;
}

void launcher_find_rank(const struct variables *variables, struct environment *environment)
{
	for (size_t i = 0; i < ARRAY_SIZE(launchers); i++) {
		int64_t rank = rank_of(variables, &launchers[i]);

		if (rank != UNKNOWN) {
			environment->rank = rank;
			environment->rank_scheduler = launchers[i].scheduler;
			environment->world_size = find_world_size(variables, rank);
			return;
		}
	}
}

static void set_job(struct tags *tags, const char *scheduler, const char *id, const char *step,
		    const char *allocation)
{
	tags_set(tags, TAG_SCHEDULER, scheduler);
	tags_set(tags, TAG_JOB_ID, id);
	tags_set(tags, TAG_JOB_STEP, step);
	tags_set(tags, TAG_ALLOCATION, allocation);
}

static bool find_slurm(const struct variables *variables, struct tags *tags)
{
	bool has_step = number_of(variables, ENV_SLURM_STEP_ID) != UNKNOWN;

	if (number_of(variables, ENV_SLURM_JOB_ID) == UNKNOWN)
		return false;
	set_job(tags, SCHEDULER_SLURM, variables->of[ENV_SLURM_JOB_ID],
		has_step ? variables->of[ENV_SLURM_STEP_ID] : NULL, NULL);
	return true;
}

static bool find_pbs(const struct variables *variables, struct tags *tags)
{
	bool is_torque = text_after(variables->of[ENV_PBS_VERSION], "TORQUE");
	struct numbered_id id;
	char room[TAG_SIZE];

	if (!job_id_parse(variables->of[ENV_PBS_JOBID], &id))
		return false;
	set_job(tags, is_torque ? SCHEDULER_TORQUE : SCHEDULER_PBS, job_id_format(&id, room), NULL,
		NULL);
	return true;
}

/* The index is 0 outside an array. */
static bool find_lsf(const struct variables *variables, struct tags *tags)
{
	int64_t number = number_of(variables, ENV_LSB_JOBID);
	struct numbered_id id = { number, number_of(variables, ENV_LSB_JOBINDEX) ?: UNKNOWN, "" };
	char room[TAG_SIZE];

	if (number != UNKNOWN)
		set_job(tags, SCHEDULER_LSF, job_id_format(&id, room), NULL, NULL);
	return number != UNKNOWN;
}

/* Allocations are numbered within their task group, as ranks are within a step. */
static bool find_nomad(const struct variables *variables, struct tags *tags)
{
	const char *allocation = variables->of[ENV_NOMAD_ALLOC_ID];
	const char *namespace = variables->of[ENV_NOMAD_NAMESPACE];
	char id[TAG_SIZE];

	string_copy(id, variables->of[ENV_NOMAD_JOB_ID]);
	if (!id[0] || !job_id_is_uuid(allocation))
		return false;
	if (namespace[0] && strcmp(namespace, "default") != 0)
		text_append(id, sizeof(id), "@%s", namespace);
	set_job(tags, SCHEDULER_NOMAD, id, variables->of[ENV_NOMAD_GROUP_NAME], allocation);
	return true;
}

/* An id is unique only in its instance. Older versions name just the one job that encloses it. */
static void find_flux(const struct variables *variables, struct environment *environment)
{
	char claimed[TAG_SIZE], path[TAG_SIZE] = "", room[TAG_SIZE], *rest = claimed;

	string_copy(claimed, variables->of[ENV_FLUX_JOB_ID_PATH]);
	if (!claimed[0])
		text_append(claimed, sizeof(claimed), "%s/%s", variables->of[ENV_FLUX_ENCLOSING_ID],
			    variables->of[ENV_FLUX_JOB_ID]);
	while (rest)
		if (job_id_format_flux(strsep(&rest, "/"), room))
			text_append(path, sizeof(path), "%s%s", path[0] ? "/" : "", room);
	if (path[0]) {
		free(environment->flux_jobs);
		environment->flux_jobs = must_have(strdup(path));
	}
}

/* Slurm comes first, since sites that have moved to it often set PBS's variables too. */
void launcher_find_job(const struct variables *variables, struct environment *environment)
{
	struct tags *tags = &environment->tags;

	if (!find_slurm(variables, tags) && !find_pbs(variables, tags) &&
	    !find_lsf(variables, tags))
		find_nomad(variables, tags);
	find_flux(variables, environment);
}
