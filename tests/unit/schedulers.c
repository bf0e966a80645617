// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Each scheduler's jobs and ranks, from cgroups and variables in their real forms, and --job. */
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "collect/registry/tenant/tenant.h"
#include "model/cgroup.h"
#include "model/filter.h"
#include "unit.h"
#include "util/text.h"

#define SLUID "s0123456789ABC"
#define ALLOCATION "4102abcd-9f3e-7c21-55d0-0123456789ab"
#define CONTAINER "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"
#define STEP "0::/system.slice/slurmstepd.scope/job_42/step_"
#define UNITS "0::/user.slice/user-500.slice/user@500.service/app.slice/"
#define TASK "0::/nomad.slice/share.slice/" ALLOCATION ".main.scope"
#define NOMAD "NOMAD_ALLOC_ID=" ALLOCATION " NOMAD_JOB_ID=train NOMAD_GROUP_NAME=gpus "
#define MAX_VARIABLES 16

/* The cgroups, the variables, and "SCHEDULER JOB STEP RANK/SIZE" with '-' for what is unknown. */
struct process {
	const char *cgroup, *variables, *expected;
};

static void read_process(struct environment *environment, const char *variables)
{
	char *copy = strdup(variables), *rest = copy, *list[MAX_VARIABLES] = {};
	pid_t pid;
	int status;

	for (int i = 0; rest; i++)
		list[i] = strsep(&rest, " ");
	/* It stops itself, so that its exec is known to be over. */
	assert_int_equal(posix_spawn(&pid, "/bin/sh", NULL, NULL,
				     (char *[]){ "sh", "-c", "kill -STOP $$", NULL }, list),
			 0);
	waitpid(pid, &status, WUNTRACED);
	environment_read(environment, pid);
	kill(pid, SIGKILL);
	waitpid(pid, &status, 0);
	/* It has gone, which takes nothing away. */
	environment_read(environment, pid);
	free(copy);
}

static void check(const struct process *processes)
{
	for (const struct process *process = processes; process->cgroup; process++) {
		struct environment environment = { .rank = UNKNOWN };
		struct owner_identity owner = OWNER_UNKNOWN;
		char text[4 * TAG_SIZE] = "", *const *tags = owner.tags.of;

		read_process(&environment, process->variables);
		cgroup_read(&owner.tags, process->cgroup);
		environment_apply(&environment, &owner);
		text_append(text, sizeof(text), "%s %s %s ", tags[TAG_SCHEDULER] ?: "-",
			    tags[TAG_JOB_ID] ?: "-", tags[TAG_JOB_STEP] ?: "-");
		text_append(text, sizeof(text), owner.rank == UNKNOWN ? "-" : "%d",
			    (int)owner.rank);
		if (owner.world_size)
			text_append(text, sizeof(text), "/%d", (int)owner.world_size);
		if (strcmp(text, process->expected) != 0)
			fail_msg("'%s' for '%s', in %s with %s", text, process->expected,
				 process->cgroup, process->variables);
		environment_clear(&environment);
		tags_clear(&owner.tags);
	}
}

#define CHECK(...) check((const struct process[]){ __VA_ARGS__, {} })

static void slurm(void **state)
{
#define TASK_2 "SLURM_PROCID=2 SLURM_JOB_ID=77 SLURM_STEP_ID=5"
	CHECK({ "0::/", TASK_2, "slurm 77 5 2" }, { STEP "0", TASK_2, "slurm 42 0 2" },
	      { "0::/slurmstepd.scope/" SLUID "/step_1", TASK_2, "slurm 77 1 2" },
	      { "0::/slurmstepd.scope/" SLUID "/step_1", "LOCAL_RANK=1 SLURM_PROCID=2 RANK=30",
		"slurm " SLUID " 1 30" },
	      { "0::/", "PBS_JOBID=77 SLURM_JOB_ID=77", "slurm 77 - -" },
	      { STEP "batch", "SLURM_PROCID=0 SLURM_NTASKS=16", "slurm 42 batch -" },
	      { STEP "batch", "SLURM_PROCID=0 PMIX_RANK=3", "slurm 42 batch 3" });
}

static void pbs_and_torque(void **state)
{
#define V2 "0::/pbs_jobs.service/jobs/4102.2/1"
	CHECK({ "4:memory:/pbs_jobs.service/jobid/4102.head1", "PMIX_RANK=5",
		"pbs 4102.head1 - 5" },
	      { "4:memory:/pbspro.service/jobid/4102[7].head1.example.org", "PBS_JOBID=9.head1",
		"pbs 4102[7].head1.example.org - -" },
	      { "4:memory:/site.service/jobid/4102.head1.orphan", "", "pbs 4102.head1 - -" },
	      { "4:memory:/pbspro.slice/pbspro-4102\\x5b7\\x5d.head\\x2d1.slice", "",
		"pbs 4102[7].head-1 - -" },
	      { "4:cpuset:/pbspro/4102.head1", "PBS_JOBID=4102[3].head1", "pbs 4102.head1 - -" },
	      { V2, "", "pbs 4102 - -" }, { V2, "PBS_JOBID=4102.head1", "pbs 4102 - -" },
	      { V2, "PBS_JOBID=4102[1].head1 PALS_RANKID=9", "pbs 4102[1] - 9" },
	      { V2, "PBS_JOBID=4103[1].head1", "pbs 4102 - -" },
	      { "0::/system.slice/pbs.service", "PBS_JOBID=999999999999[0].head1:15001",
		"pbs 999999999999[0].head1 - -" },
	      { "3:cpuset:/torque/88[2].head1/R0.t1", "PBS_JOBID=88[2].head1",
		"torque 88[2].head1 - -" },
	      { "0::/", "PBS_JOBID=88.head1 PBS_VERSION=TORQUE-6.1.3 PBS_VNODENUM=0",
		"torque 88.head1 - -" },
	      { "0::/jobid/4102.head1", "PBS_JOBID=4102.he\"ad", "- - - -" },
	      { "0::/pbs_jobs.service/jobid", "PBS_JOBID=4102[", "- - - -" });
}

static void lsf(void **state)
{
#define JOB "7:memory:/lsf/cluster1/job.123"
	CHECK({ JOB ".800.1700000000/tsk.123.801", "LSB_JOBID=123 LSB_JOBINDEX=0", "lsf 123 - -" },
	      { JOB "[4].800.1700000000", "LSB_JOBID=123 LSB_JOBINDEX=5", "lsf 123[4] - -" },
	      { JOB ".800.1700000000", "LSB_JOBID=123 LSB_JOBINDEX=4", "lsf 123[4] - -" },
	      { "0::/lsf/slurm_replacement/job.123.8.9/" CONTAINER, "", "lsf 123 - -" },
	      { "0::/", "LSB_JOBID=123 LSB_JOBINDEX=4 LSF_PM_TASKID=1", "lsf 123[4] - 0" },
	      { "0::/", "LSB_JOBID=123 LSF_PM_TASKID=0", "lsf 123 - -" },
	      { "0::/", "LSB_JOBID=123 JSM_NAMESPACE_RANK=5 JSM_NAMESPACE_SIZE=6",
		"lsf 123 - 5/6" },
	      { "0::/job.123.800.1700000000", "LSB_JOBINDEX=4", "- - - -" });
}

static void flux(void **state)
{
#define INNER "FLUX_JOB_ID=ƒDCB6RV FLUX_TASK_RANK=3 FLUX_JOB_SIZE=8 "
#define NESTED INNER "FLUX_ENCLOSING_ID=ƒ2b FLUX_JOB_ID_PATH=/ƒD2e73NP/ƒ2b/ƒDCB6RV"
	CHECK({ "0::/system.slice/flux.service", INNER, "flux ƒDCB6RV - 3/8" },
	      { "0::/", "FLUX_JOB_ID=fDCB6RV", "flux ƒDCB6RV - -" },
	      { "0::/", "FLUX_ENCLOSING_ID=ƒ2b", "flux ƒ2b - -" },
	      { "0::/", INNER "FLUX_ENCLOSING_ID=ƒ2b", "flux ƒ2b ƒDCB6RV 3/8" },
	      { "0::/", NESTED, "flux ƒD2e73NP ƒ2b/ƒDCB6RV 3/8" },
	      { UNITS "shell-12-fDCB6RV.service", INNER, "flux ƒDCB6RV - 3/8" },
	      { UNITS "imp-shell-0-fD2e73NP.service", NESTED, "flux ƒD2e73NP ƒ2b/ƒDCB6RV 3/8" },
	      { UNITS "imp-shell-0-fD2e73NP.service", INNER, "flux ƒD2e73NP ƒDCB6RV 3/8" },
	      { STEP "0", INNER "SLURM_PROCID=1 SLURM_NTASKS=2", "slurm 42 0/ƒDCB6RV 3/8" },
	      { "0::/", INNER "LSB_JOBID=123 JSM_NAMESPACE_RANK=1", "lsf 123 ƒDCB6RV 3/8" },
	      { UNITS "shell-0-f0O.service", "FLUX_JOB_ID=ƒzzzzzzzzzzzz", "- - - -" });
}

static void nomad(void **state)
{
	CHECK({ TASK, NOMAD "NOMAD_NAMESPACE=default NOMAD_ALLOC_INDEX=2", "nomad train gpus 2" },
	      { TASK, NOMAD "NOMAD_NAMESPACE=ml NOMAD_ALLOC_INDEX=2 RANK=17 WORLD_SIZE=32",
		"nomad train@ml gpus 17/32" },
	      { "5:freezer:/nomad/" ALLOCATION ".main\n3:cpuset:/nomad/share", "",
		"nomad " ALLOCATION " - -" },
	      { "0::/system.slice/docker-" CONTAINER ".scope", NOMAD, "nomad train gpus -" },
	      { TASK "/system.slice/slurmstepd.scope/job_42/step_1", NOMAD "NOMAD_ALLOC_INDEX=2",
		"slurm 42 1 -" },
	      { "0::/nomad.slice/share.slice", "NOMAD_JOB_ID=train", "- - - -" });
}

static void cgroups_overrule_whatever_is_below_them(void **state)
{
#define PBS "4:memory:/pbs_jobs.service/jobid/4102.head1"
	CHECK({ PBS, "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4", "pbs 4102.head1 - -" },
	      { PBS "/slurm/job_7/step_0", "", "pbs 4102.head1 - -" },
	      { PBS "\n" UNITS "shell-0-f2b.service", "", "pbs 4102.head1 - -" },
	      { STEP "0/user/lsf/c/job.1.2.3", "LSB_JOBID=1 " NOMAD, "slurm 42 0 -" },
	      { TASK, "SLURM_JOB_ID=7", "nomad " ALLOCATION " - -" });
}

static void the_innermost_launcher_gives_the_rank_and_the_size(void **state)
{
#define SRUN "SLURM_PROCID=2 SLURM_NTASKS=4"
	CHECK({ "0::/",
		SRUN " PMI_RANK=3 PMIX_RANK=4 OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=32",
		"- - - 5/32" },
	      { "0::/", SRUN " PMI_RANK=3 PMIX_RANK=4", "- - - 4" },
	      { "0::/", SRUN " PMI_RANK=3", "- - - 3" },
	      { "0::/", SRUN " PMIX_RANK=2", "- - - 2/4" },
	      { "0::/", SRUN " WORLD_SIZE=8", "- - - 2/8" },
	      { "0::/", "FLUX_TASK_RANK=1 FLUX_JOB_SIZE=2 PMI_RANK=1 PMI_SIZE=2 RANK=9",
		"- - - 9" },
	      { "0::/", "RANK=-1 SLURM_PROCID=99999999999999999999 PMI_RANK=0 SLURM_JOB_ID=7\"}",
		"- - - 0" },
	      { "0::/", "", "- - - -" });
}

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): the lists are pieced together on purpose. */
/* The job's id, step, scheduler and allocation; what matches it; and what does not. */
static const char *const typed[][6] = {
	{ "42", "0", "slurm", NULL, "42 042 0x2A 42.0 slurm:42.0",
	  "4 420 0 42.1 42.head1 42[1] lsf:42" },
	{ "77", "batch", "slurm", SLUID, "77.Batch " SLUID " s0123456789abc.batch",
	  "batch s0123456789" },
	{ "4102.head1.example.org", NULL, "pbs", NULL,
	  "4102 4102.HEAD1 4102.head1.example.org 4102.he* 4102.head1@head2 pbs:4102",
	  "410 41020 4102.head 4102.head10 4102.0 4102[1] 4102.x* head1 torque:4102" },
	{ "4102[7].head1", NULL, "torque", NULL,
	  "4102 4102[] 4102[7] 4102[].head1 4102[7].head1.example.org",
	  "4102[70] 4102[0] 4102[7].head2 7" },
	{ "4102", NULL, "pbs", NULL, "4102 4102.head1", "4102.0 4103.head1" },
	{ "123[4]", NULL, "lsf", NULL, "123 123[4] lsf:123", "123[5] 123.4 123.head1 slurm:123" },
	/* An id whose decimal form Flux's own tests give. */
	{ "ƒuZZybuNNy", NULL, "flux", NULL,
	  "ƒuZZybuNNy fuZZybuNNy 6731191091817518 0x17e9fb8df16c2e 0017.e9fb.8df1.6c2e",
	  "ƒuzzybunny ƒuZZybuNN uZZybuNNy 6731191091817519" },
	{ "42", "0/ƒ2b/ƒ3c", "slurm", NULL,
	  "42 42.0 42.0/ƒ2b 42.0/f2b/f3c 42.f3c ƒ2b f3c ƒ2b/ƒ3c flux:f3c",
	  "0 42.1 42.0/ƒ3c ƒ3c/ƒ2b flux:42 slurm:f3c" },
	{ "ƒ2b", "ƒ3c", "flux", NULL, "ƒ2b ƒ3c f2b.f3c", "ƒ3c.ƒ2b ƒ2b.0" },
	{ "llm.v2", "front", "nomad", ALLOCATION,
	  "LLM.v2 llm.v2.Front llm.v2@default 4102ABCD " ALLOCATION,
	  "llm llm.v front 4102 4102abce llm.v2@ml" },
	{ "etl/dispatch-1700000000-0a1b2c3d@ml", "g", "nomad", ALLOCATION,
	  "etl etl@ml etl/dispatch-1700000000-0a1b2c3d etl@ml.g",
	  "et etl@default etl/dispatch-17" },
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static void assert_matches(const struct tags *tags, const char *list, bool expected)
{
	char *copy = strdup(list), *rest = copy;

	while (rest) {
		char *job = strsep(&rest, " ");
		struct filter filter = { .scheduler = strchr(job, ':') ? strsep(&job, ":") : NULL };

		filter.job = job;
		if (filter_matches_tenant(&filter, tags, NULL) != expected)
			fail_msg("%s %s %s", job, expected ? "misses" : "matches",
				 tags->of[TAG_JOB_ID]);
		assert_false(filter_matches_tenant(&filter, &(struct tags){}, NULL));
	}
	free(copy);
}

static void ids_are_taken_as_typed(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(typed); i++) {
		struct tags tags = {};

		for (int tag = TAG_JOB_ID; tag <= TAG_ALLOCATION; tag++)
			tags.of[tag] = (char *)typed[i][tag - TAG_JOB_ID];
		assert_matches(&tags, typed[i][4], true);
		assert_matches(&tags, typed[i][5], false);
	}
}

static void pyxis_containers_match_the_name_that_srun_was_given(void **state)
{
	struct tags tags = { { [TAG_RUNTIME] = "enroot", [TAG_JOB_ID] = "42" } };
	const struct filter filter = { .container = "train" };

	tags.of[TAG_CONTAINER_NAME] = "pyxis_train";
	assert_true(filter_matches_tenant(&filter, &tags, NULL));
	tags.of[TAG_CONTAINER_NAME] = "pyxis_42_train";
	assert_true(filter_matches_tenant(&filter, &tags, NULL));
	tags.of[TAG_CONTAINER_NAME] = "pyxis_pre_train";
	assert_false(filter_matches_tenant(&filter, &tags, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slurm),
		cmocka_unit_test(pbs_and_torque),
		cmocka_unit_test(lsf),
		cmocka_unit_test(flux),
		cmocka_unit_test(nomad),
		cmocka_unit_test(cgroups_overrule_whatever_is_below_them),
		cmocka_unit_test(the_innermost_launcher_gives_the_rank_and_the_size),
		cmocka_unit_test(ids_are_taken_as_typed),
		cmocka_unit_test(pyxis_containers_match_the_name_that_srun_was_given),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
