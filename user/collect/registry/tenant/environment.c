// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Reads the rank and the job from the variables that launchers set. A process can forge its
 * environment, which also holds secrets, so only the named variables are taken.
 */
#include "collect/registry/tenant/tenant.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/registry/tenant/name_cache.h"
#include "host/proc.h"
#include "model/cgroup.h"
#include "util/job.h"
#include "util/text.h"
#include "util/util.h"

/* Ranks and job numbers have 32 bits. */
#define MAX_DIGITS 10

enum meaning {
	RANK,
	WORLD_SIZE,
	JOB,
	STEP,
	IMAGE,
	MEANINGS,
};

/* Among variables with the same meaning, the first that is set wins. */
static const struct {
	const char *prefix;
	enum meaning meaning;
} variables[] = {
	{ "RANK=", RANK },
	{ "OMPI_COMM_WORLD_RANK=", RANK },
	{ "PMIX_RANK=", RANK },
	{ "PMI_RANK=", RANK },
	/* Under mpirun, every rank of a node inherits the one that Slurm gave its daemon. */
	{ "SLURM_PROCID=", RANK },
	{ "WORLD_SIZE=", WORLD_SIZE },
	{ "OMPI_COMM_WORLD_SIZE=", WORLD_SIZE },
	{ "PMI_SIZE=", WORLD_SIZE },
	{ "SLURM_NTASKS=", WORLD_SIZE },
	{ "SLURM_JOB_ID=", JOB },
	{ "SLURM_STEP_ID=", STEP },
	{ "APPTAINER_INSTANCE=", IMAGE },
	{ "APPTAINER_NAME=", IMAGE },
	{ "SINGULARITY_NAME=", IMAGE },
};

static bool is_number(const char *text)
{
	return text_is_made_of(text, TEXT_DIGITS) && strlen(text) <= MAX_DIGITS;
}

static void read_variable(const char *word, void *context)
{
	char(*values)[TAG_SIZE] = context;

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *value = text_after(word, variables[i].prefix);

		if (value && !values[i][0] && (variables[i].meaning == IMAGE || is_number(value)))
			string_copy(values[i], value);
	}
}

/* Apptainer seldom makes a cgroup. When it does, it names it by this same pid. */
static void take_image(struct tags *tags, const char *image, pid_t thread)
{
	pid_t first = ancestors_find_first(thread);
	char id[16];

	tags_set(tags, TAG_CONTAINER_NAME, image);
	snprintf(id, sizeof(id), "%d", first);
	if (first)
		tags_offer(tags, TAG_CONTAINER_ID, id);
}

struct variables_read {
	pid_t thread;
	char values[ARRAY_SIZE(variables)][TAG_SIZE];
};

static void read_variables(void *data)
{
	struct variables_read *read = data;

	proc_each_word(read->thread, "environ", read_variable, read->values);
}

int environment_read(struct environment *environment, pid_t thread)
{
	static const struct job_kind kind = { JOB_PROCESS_MEMORY, sizeof(struct variables_read),
					      read_variables, NULL };
	struct variables_read read = { .thread = thread };
	const char *found[MEANINGS] = {};
	int err = job_call(&kind, thread, &read);

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (read.values[i][0] && !found[variables[i].meaning])
			found[variables[i].meaning] = read.values[i];
	if (found[RANK])
		environment->rank = strtoll(found[RANK], NULL, 10);
	if (found[WORLD_SIZE])
		environment->world_size = strtoull(found[WORLD_SIZE], NULL, 10);
	if (found[JOB]) {
		tags_set(&environment->tags, TAG_JOB_ID, found[JOB]);
		tags_set(&environment->tags, TAG_JOB_STEP, found[STEP]);
	}
	if (found[IMAGE])
		take_image(&environment->tags, found[IMAGE], thread);
	return err;
}

void environment_apply(const struct environment *environment, struct tags *tags)
{
	char *const *unverified = environment->tags.of;

	if (!tags->of[TAG_JOB_ID])
		tags_set(tags, TAG_JOB_STEP, unverified[TAG_JOB_STEP]);
	if (unverified[TAG_JOB_ID] &&
	    (!tags->of[TAG_JOB_ID] || cgroup_job_is_sluid(tags->of[TAG_JOB_ID])))
		tags_set(tags, TAG_JOB_ID, unverified[TAG_JOB_ID]);
	if (unverified[TAG_CONTAINER_ID] && !tags->of[TAG_CONTAINER_ID]) {
		tags_set(tags, TAG_CONTAINER_ID, unverified[TAG_CONTAINER_ID]);
		tags_set(tags, TAG_RUNTIME, RUNTIME_APPTAINER);
	}
	if (!strcmp(tags->of[TAG_RUNTIME] ?: "", RUNTIME_APPTAINER))
		tags_set(tags, TAG_CONTAINER_NAME, unverified[TAG_CONTAINER_NAME]);
}
