// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reads what a process's variables and mounts claim, and adds it to what its cgroups prove. */
#include "collect/registry/tenant/variables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/registry/tenant/name_cache.h"
#include "host/proc.h"
#include "model/cgroup.h"
#include "model/job_id.h"
#include "util/job.h"
#include "util/text.h"
#include "util/util.h"

static void read_variable(const char *word, void *context)
{
#define AS_PREFIX(name) [ENV_##name] = #name "=",
	static const char *const prefixes[VARIABLE_COUNT] = { VARIABLES(AS_PREFIX) };
	struct variables *variables = context;

	for (int i = NO_VARIABLE + 1; i < VARIABLE_COUNT; i++) {
		const char *value =
			word[0] == prefixes[i][0] ? text_after(word, prefixes[i]) : NULL;

		if (value && !variables->of[i][0])
			string_copy(variables->of[i], value);
	}
}

/* Apptainer seldom makes a cgroup. When it does, it names it by this same pid. */
static void find_apptainer(const struct variables *variables, struct tags *tags, pid_t thread)
{
	enum variable image = ENV_APPTAINER_INSTANCE;
	char id[16];
	pid_t first;

	while (!variables->of[image][0])
		if (++image > ENV_SINGULARITY_NAME)
			return;
	first = ancestors_find_first(thread);
	tags_set(tags, TAG_CONTAINER_NAME, variables->of[image]);
	tags_set(tags, TAG_RUNTIME, RUNTIME_APPTAINER);
	snprintf(id, sizeof(id), "%d", first);
	if (first)
		tags_offer(tags, TAG_CONTAINER_ID, id);
}

struct process_read {
	pid_t thread;
	struct variables variables;
	struct enroot enroot;
};

static void read_process(void *data)
{
	struct process_read *read = data;

	proc_each_word(read->thread, "environ", read_variable, &read->variables);
	enroot_find(&read->enroot, read->thread);
}

int environment_read(struct environment *environment, pid_t thread)
{
	static const struct job_kind kind = { JOB_PROCESS_MEMORY, sizeof(struct process_read),
					      read_process, NULL };
	struct process_read read = { .thread = thread };
	int err = job_call(&kind, thread, &read);

	launcher_find_rank(&read.variables, environment);
	launcher_find_job(&read.variables, environment);
	if (read.enroot.mounts)
		enroot_set_tags(&read.enroot, &environment->tags);
	else
		find_apptainer(&read.variables, &environment->tags, thread);
	return err;
}

void environment_clear(struct environment *environment)
{
	tags_clear(&environment->tags);
	free(environment->flux_jobs);
}

/* Some cgroups leave out the index in an array. Taking no more keeps a job's processes together. */
static void add_index(struct tags *tags, const char *claimed)
{
	struct numbered_id id, more;
	char room[TAG_SIZE];

	if (job_id_parse(tags->of[TAG_JOB_ID], &id) && id.index == UNKNOWN && !id.server[0] &&
	    job_id_parse(claimed, &more) && more.number == id.number) {
		id.index = more.index;
		tags_set(tags, TAG_JOB_ID, job_id_format(&id, room));
	}
}

static void apply_job(const struct tags *claimed, struct tags *tags)
{
	if (!tags->of[TAG_JOB_ID]) {
		tags_copy(tags, claimed, TAG_JOB_ID, TAG_ALLOCATION);
	} else if (!job_is_under(tags, claimed->of[TAG_SCHEDULER])) {
		return;
	} else if (job_is_unnamed(tags)) {
		tags_set(tags, TAG_JOB_ID, claimed->of[TAG_JOB_ID]);
		if (job_is_under(tags, SCHEDULER_NOMAD))
			tags_set(tags, TAG_JOB_STEP, claimed->of[TAG_JOB_STEP]);
	} else {
		add_index(tags, claimed->of[TAG_JOB_ID]);
	}
}

/* Flux also runs inside any job, its own too. Each job in there has its own ranks, as a step has.
 */
static void apply_flux(const char *jobs, struct tags *tags)
{
	char path[TAG_SIZE], step[TAG_SIZE], *inner = path, *outermost;

	string_copy(path, jobs);
	outermost = strsep(&inner, "/");
	tags_offer(tags, TAG_SCHEDULER, SCHEDULER_FLUX);
	tags_offer(tags, TAG_JOB_ID, outermost);
	if (tags_is(tags, TAG_JOB_ID, outermost))
		jobs = inner;
	string_copy(step, tags->of[TAG_JOB_STEP] ?: "");
	if (jobs)
		text_append(step, sizeof(step), "%s%s", step[0] ? "/" : "", jobs);
	tags_set(tags, TAG_JOB_STEP, step);
}

static void apply_container(const struct tags *claimed, struct tags *tags)
{
	if (!tags->of[TAG_CONTAINER_ID] && claimed->of[TAG_CONTAINER_ID])
		tags_copy(tags, claimed, TAG_CONTAINER_ID, TAG_RUNTIME);
	else if (tags_is(tags, TAG_RUNTIME, claimed->of[TAG_RUNTIME]))
		tags_set(tags, TAG_CONTAINER_NAME, claimed->of[TAG_CONTAINER_NAME]);
}

/* A job inherits the variables of whatever submitted it, and Slurm gives its scripts a rank too. */
static bool is_rank(const struct environment *environment, const struct tags *tags)
{
	static const char *const scripts[] = { "batch", "interactive", "extern", NULL };

	if (!environment->rank_scheduler || !tags->of[TAG_JOB_ID])
		return true;
	return job_is_under(tags, environment->rank_scheduler) &&
	       !(job_is_under(tags, SCHEDULER_SLURM) &&
		 text_is_among(tags->of[TAG_JOB_STEP] ?: "", scripts));
}

void environment_apply(const struct environment *environment, struct owner_identity *identity)
{
	struct tags *tags = &identity->tags;
	bool has_rank;

	apply_job(&environment->tags, tags);
	has_rank = is_rank(environment, tags);
	identity->rank = has_rank ? environment->rank : UNKNOWN;
	identity->world_size = has_rank ? environment->world_size : 0;
	if (environment->flux_jobs)
		apply_flux(environment->flux_jobs, tags);
	apply_container(&environment->tags, tags);
}
