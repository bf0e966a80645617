// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Reading the cgroup paths of each runtime, and matching them against filters. */
#include "model/cgroup.h"

#include "model/filter.h"
#include "unit.h"

#define ID "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"
#define OUTER "ffeeddccbbaa99887766554433221100ffeeddccbbaa99887766554433221100"
#define UID "1a2b3c4d-0000-1111-2222-333344445555"
#define UNIT_UID "1a2b3c4d_0000_1111_2222_333344445555"
#define HASH "0123456789abcdef0123456789abcdef"
#define SLUID "s0123456789ABC"
#define SLICES "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod"
#define STEPD "0::/system.slice/slurmstepd.scope/"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): the paths are pieced together on purpose. */
/* The text, then the runtime, the container, the pod, the job and its step. */
static const char *const shapes[][6] = {
	{ "3:cpu:/docker/" ID "\n", "docker", ID },
	{ "5:pids:/system.slice/docker-" ID ".scope\n", "docker", ID },
	{ "0::/../../system.slice/docker-" ID ".scope/init.scope", "docker", ID },
	{ "2:cpu:/docker/" ID "/docker/" ID "/system.slice/containerd.service", "docker", ID },
	{ "4:memory:/ecs/" HASH "/" ID "\n", "docker", ID },
	{ "4:memory:/ecs/a-cluster/" UID "/" ID "\n", "docker", ID },
	{ "0::/ecstasks.slice/ecstasks-" HASH ".slice/docker-" ID ".scope\n", "docker", ID },
	{ "4:memory:/ecs/" HASH "/" OUTER "/kubepods/pod" UID "/" ID "\n", "cri", ID, UID },
	{ "0::/ecs/" ID "\n", "containerd", ID },
	{ "0::/machine.slice/libpod-" ID ".scope/container\n", "podman", ID },
	{ "0::/system.slice/a.service/libpod-payload-" ID "\n", "podman", ID },
	{ "0::/libpod_parent/" OUTER "/libpod-" ID "\n", "podman", ID },
	{ "0::/tenant/" ID "\n", "containerd", ID },
	{ "0::/system.slice/cri-containerd-" ID ".scope\n", "containerd", ID },
	{ "0::/../crio-" ID ".scope\n", "cri-o", ID },

	{ "0::/kubepods/pod" UID "/" ID "\n", "cri", ID, UID },
	{ "9:blkio:/kubepods/besteffort/pod" UID "/" ID "/proxy\n", "cri", ID, UID },
	{ "9:blkio:/kubepods/kubepods/burstable/pod" HASH "/" ID "\n", "cri", ID, HASH },
	{ "9:blkio:/kubepods/pod" UID "/crio-" ID "\n", "cri-o", ID, UID },
	{ "0::" SLICES UNIT_UID ".slice/docker-" ID ".scope", "docker", ID, UID },
	{ "0::" SLICES HASH ".slice/cri-containerd-" ID, "containerd", ID, HASH },
	{ "1:name=systemd:" SLICES UNIT_UID ".slice/crio-" ID ".scope/container", "cri-o", ID,
	  UID },
	{ "0::" SLICES UNIT_UID ".slice/crio-conmon-" ID ".scope", NULL, NULL, UID },
	{ "2:memory:/system.slice/containerd.service/kubepods-burstable-pod" UNIT_UID
	  ".slice:cri-containerd:" ID,
	  "containerd", ID, UID },
	/* kind, under each driver, and k3s. */
	{ "0::/system.slice/docker-" OUTER ".scope/kubelet.slice/kubelet-kubepods.slice/"
	  "kubelet-kubepods-pod" UNIT_UID ".slice/cri-containerd-" ID ".scope",
	  "containerd", ID, UID },
	{ "4:pids:/docker/" OUTER "/kubepods/pod" UID "/" ID "\n", "cri", ID, UID },
	{ "0::/system.slice/k3s.service" SLICES UNIT_UID ".slice/cri-containerd-" ID ".scope",
	  "containerd", ID, UID },
	/* Hybrid hosts. */
	{ "7:rdma:/\n4:memory:/kubepods/pod" UID "/" ID "\n0::/\n", "cri", ID, UID },
	{ "7:rdma:/docker/" OUTER "\n4:memory:/docker/" OUTER "/kubepods/pod" UID "/" ID
	  "\n0::/docker/" OUTER "\n",
	  "cri", ID, UID },

	{ "4:memory:/lxc/db-1\n", "lxc", "db-1" },
	{ "4:memory:/lxc.payload/db-1\n", "lxc", "db-1" },
	{ "0::/lxc.payload.db.example/system.slice/cron.service\n", "lxc", "db.example" },
	{ "0::/lxc.payload.db/system.slice/docker-" ID ".scope\n", "docker", ID },
	{ "4:memory:/apptainer/977\n", "apptainer", "977" },
	{ "0::/system.slice/apptainer-977.scope\n", "apptainer", "977" },

	{ "6:cpuset:/slurm/uid_7/job_900\n", NULL, NULL, NULL, "900" },
	{ "6:cpuset:/slurm/uid_7/job_900\n5:freezer:/slurm/uid_7/job_900/step_3\n", NULL, NULL,
	  NULL, "900", "3" },
	{ "4:memory:/slurm_n1/uid_7/job_900/step_batch/task_0", NULL, NULL, NULL, "900", "batch" },
	{ STEPD "job_900/step_extern/user/task_special", NULL, NULL, NULL, "900", "extern" },
	{ STEPD "job_900/step_0/user/task_0/job_1/step_2", NULL, NULL, NULL, "900", "0" },
	{ STEPD SLUID "/step_0/user/task_0", NULL, NULL, NULL, SLUID, "0" },
	{ STEPD SLUID "/step_interactive/slurm", NULL, NULL, NULL, SLUID, "interactive" },
	{ "0::/kubepods/pod" UID "/" ID "/system.slice/slurmstepd.scope/job_900/step_1/user", "cri",
	  ID, UID, "900", "1" },

	{ STEPD "system" },
	{ "0::/user.slice/job_900/step_0" },
	{ "0::/machine.slice/libpod-conmon-" ID ".scope\n" },
	{ "0::/libpod_parent/" OUTER "/conmon\n" },
	{ "0::/lxc.monitor.db\n" },
	{ "0::/docker/" ID "0\n" },
	{ "0::/docker/buildkit/zyxwvutsrqponmlkjihgfedcb\n" },
	{ "0::/default/named-by-hand\n" },
	{ "1:name=systemd:/system.slice/docker.service\n" },
	{ "0::/podcast/apptainer/x\n" },
	{ "0::/\n\n:" },
	{ "" },
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static void each_shape_is_read(void **state)
{
	static const enum tag order[] = { TAG_RUNTIME, TAG_CONTAINER_ID, TAG_POD_UID, TAG_JOB_ID,
					  TAG_JOB_STEP };

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct tags tags = {};

		cgroup_read(&tags, shapes[i][0]);
		for (size_t k = 0; k < ARRAY_SIZE(order); k++)
			if (strcmp(tags.of[order[k]] ?: "-", shapes[i][k + 1] ?: "-") != 0)
				fail_msg("'%s' for '%s' in %s", tags.of[order[k]] ?: "-",
					 shapes[i][k + 1] ?: "-", shapes[i][0]);
		tags_clear(&tags);
	}
}

static void paths_match_by_whole_components(void **state)
{
	const char *text = "5:cpu,cpuacct:/batch/a\n1:name=systemd:/user.slice\n0::/jobs/train/0\n";
	const char *const inside[] = { "/",
				       "/jobs",
				       "jobs//train/",
				       "/jobs/train/0",
				       "/batch",
				       "/sys/fs/cgroup/jobs/train",
				       "/host/sys/fs/cgroup/unified/jobs",
				       "/sys/fs/cgroup/cpu/batch/a",
				       "/sys/fs/cgroup/cpu,cpuacct/batch",
				       "/sys/fs/cgroup/systemd/user.slice" };
	const char *const outside[] = { "/job", "/jobs/train/0/deeper", "/train", "/cpu/batch",
					"/sys/fs/cgroup/memory/batch" };

	for (size_t i = 0; i < ARRAY_SIZE(inside); i++)
		if (!cgroup_is_under(text, inside[i]))
			fail_msg("not under %s", inside[i]);
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		if (cgroup_is_under(text, outside[i]))
			fail_msg("under %s", outside[i]);
}

static void the_kernels_components_become_lines(void **state)
{
	char *text = NULL;

	cgroup_append(&text, "", 0);
	cgroup_append(&text, "c\0bb\0a", sizeof("c\0bb\0a"));
	assert_string_equal(text, "0::/\n0::/a/bb/c\n");
	free(text);
}

static void filters_take_names_and_short_ids(void **state)
{
	const struct owner_identity owner = {
		.pid = 5,
		.tags.of = { [TAG_CONTAINER_ID] = OUTER,
			     [TAG_CONTAINER_NAME] = "Trainer",
			     [TAG_POD_UID] = UID,
			     [TAG_POD_NAME] = "llm-0",
			     [TAG_NAMESPACE] = "team",
			     [TAG_JOB_ID] = "42",
			     [TAG_JOB_STEP] = "batch" },
	};
	const struct owner_identity kernel = { .pid = UNKNOWN, .comm = "[nvme_rdma]" };
	const struct filter match[] = {
		{ .container = "trainer" }, { .container = "FFEE" },
		{ .container = OUTER },	    { .pod = "LLM-0" },
		{ .pod = "1a2b3c4d" },	    { .pod = "llm-0", .namespace = "team" },
		{ .job = "0x2a" },	    { .job = "42.BATCH" },
		{ .cgroup = "/a" },
	};
	const struct filter miss[] = {
		{ .container = "train" }, { .container = "ff" },
		{ .pod = "llm" },	  { .pod = "llm-0", .namespace = "other" },
		{ .job = "4" },		  { .job = "42.0" },
		{ .cgroup = "/b" },	  { .container = "trainer", .comm = "python" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(match); i++) {
		assert_true(filter_matches_owner(&match[i], &owner, "0::/a\n"));
		assert_false(filter_matches_owner(&match[i], &kernel, NULL));
	}
	for (size_t i = 0; i < ARRAY_SIZE(miss); i++)
		assert_false(filter_matches_owner(&miss[i], &owner, "0::/a\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_shape_is_read),
		cmocka_unit_test(paths_match_by_whole_components),
		cmocka_unit_test(the_kernels_components_become_lines),
		cmocka_unit_test(filters_take_names_and_short_ids),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
