// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finding names in a made-up host's files. */
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/cgroup.h"
#include "collect/registry/tenant/tenant.h"
#include "collect/registry/tenant/name_cache.h"
#include "unit.h"

#define ID "00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff"
#define OTHER "ffeeddccbbaa99887766554433221100ffeeddccbbaa99887766554433221100"
#define UID "1a2b3c4d-0000-1111-2222-333344445555"
#define IN_POD "0::/kubepods/pod" UID "/" ID
#define IN_DOCKER "0::/docker/" ID
#define DOCKER_FILE "/var/lib/docker/containers/" ID "/config.v2.json"
#define TASKS "/containerd/io.containerd.runtime.v2.task"

static char top[PATH_MAX];

static int make_top(void **state)
{
	snprintf(top, sizeof(top), "%s/rdmasnoop.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	return !mkdtemp(top);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	return remove(path);
}

static int remove_top(void **state)
{
	return nftw(top, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* Makes its directories. The path lasts until the next call. */
static const char *path_for(const char *name)
{
	static char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", top, name);
	for (char *slash = path + strlen(top); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0755);
	}
	return path;
}

static void put(const char *name, const char *text)
{
	FILE *file = fopen(path_for(name), "we");

	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

/* "NAMESPACE/POD/CONTAINER", as users see them. The text lasts until the next call. */
static const char *ask(struct name_cache *name_cache, const char *cgroup)
{
	static char text[3 * TAG_SIZE];
	char rooms[3][TAG_SIZE];
	struct tags tags = {};

	cgroup_read(&tags, cgroup);
	name_cache_name(name_cache, &tags, 0);
	snprintf(text, sizeof(text), "%s/%s/%s", tags_show(&tags, TAG_NAMESPACE, rooms[0]),
		 tags_show(&tags, TAG_POD_NAME, rooms[1]),
		 tags_show(&tags, TAG_CONTAINER_NAME, rooms[2]));
	tags_clear(&tags);
	return text;
}

static const char *user_of(struct name_cache *name_cache, int64_t uid)
{
	const char *name;

	assert_true(name_cache_user(name_cache, uid, &name));
	return name;
}

static struct name_cache *open_roster(void)
{
	static struct name_cache name_cache;

	name_cache_init(&name_cache);
	assert_int_equal(name_cache_open(&name_cache, top), 0);
	return &name_cache;
}

static const char *names_of(const char *cgroup)
{
	struct name_cache *name_cache = open_roster();
	const char *text = ask(name_cache, cgroup);

	name_cache_close(name_cache);
	return text;
}

static void a_kubelet_names_pods(void **state)
{
	assert_string_equal(names_of(IN_POD), "/1a2b3c4d/001122334455");
	path_for("/var/log/pods/other_web-1_99999999-0000-1111-2222-333344445555/");
	path_for("/var/log/pods/team-a_llm-0.v2_" UID "/");
	put("/var/log/pods/stray", "");
	assert_string_equal(names_of(IN_POD), "team-a/llm-0.v2/001122334455");

	/* They are links, and need lead nowhere. */
	put("/var/log/containers/llm-0.v2_team-a_side-car-" OTHER ".log", "");
	assert_int_equal(
		symlink("/gone",
			path_for("/var/log/containers/llm-0.v2_team-a_the-trainer-" ID ".log")),
		0);
	assert_string_equal(names_of(IN_POD), "team-a/llm-0.v2/the-trainer");
}

static void containerd_and_cri_o_name_pods(void **state)
{
	put("/run/containers/storage/overlay-containers/" ID "/userdata/config.json",
	    "{\"annotations\":{\"io.kubernetes.container.name\":\"c\",\"io.kubernetes.pod.name\":\"p\","
	    "\"io.kubernetes.pod.namespace\":\"n\",\"io.kubernetes.pod.uid\":\"" UID "\"}}");
	/* The pod is found even where the path has lost it. */
	assert_string_equal(names_of("0::/../crio-" ID ".scope"), "n/p/c");

	put("/run/k3s" TASKS "/k8s.io/" ID "/config.json",
	    "{\"process\":{\"env\":[\"KEY=secret\"]},\"annotations\":{"
	    "\"io.kubernetes.cri.container-name\":\"C\",\"io.kubernetes.cri.sandbox-name\":\"P\","
	    "\"io.kubernetes.cri.sandbox-namespace\":\"N\"}}");
	assert_string_equal(names_of(IN_POD), "N/P/C");

	put("/run" TASKS "/default/" OTHER "/config.json",
	    "{\"annotations\":{\"nerdctl/name\":\"plain\"}}");
	assert_string_equal(names_of("0::/default/" OTHER), "//plain");
}

static void docker_and_podman_name_containers(void **state)
{
	put(DOCKER_FILE,
	    "{\"Name\":\"/web\",\"Config\":{\"Labels\":{"
	    "\"io.kubernetes.container.name\":\"c\",\"io.kubernetes.pod.name\":\"p\"}}}");
	assert_string_equal(names_of(IN_DOCKER), "//web");
	assert_string_equal(names_of(IN_POD), "/p/c");
	put("/etc/docker/daemon.json", "{\"data-root\": \"/raid/docker\"}\r\n");
	put("/raid/docker/containers/" OTHER "/config.v2.json", "{\"Name\":\"/moved\"}");
	assert_string_equal(names_of("0::/custom-parent/" OTHER), "//moved");

	put("/var/lib/containers/storage/overlay-containers/containers.json",
	    "[7,{\"id\":\"" OTHER "\",\"names\":[\"kept\"]}]");
	put("/var/lib/containers/storage/overlay-containers/volatile-containers.json",
	    "[{\"id\":\"" ID "\",\"names\":[\"brief\"]}]");
	assert_string_equal(names_of("0::/machine.slice/libpod-" OTHER ".scope"), "//kept");
	assert_string_equal(names_of("0::/machine.slice/libpod-" ID ".scope"), "//brief");
	assert_string_equal(names_of("0::/lxc.payload.db"), "//db");
}

static void bad_files_leave_the_short_id(void **state)
{
	const char *const texts[] = { "", "{\"Name\":\"/cut", "[]", "{\"Name\":7}",
				      "{\"Name\":\"/\"}" };
	char outside[2 * PATH_MAX], name[4096];

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		put(DOCKER_FILE, texts[i]);
		assert_string_equal(names_of(IN_DOCKER), "//001122334455");
	}
	snprintf(name, sizeof(name), "{\"Name\":\"%03000d\"}", 0);
	put(DOCKER_FILE, name);
	assert_int_equal(strlen(names_of(IN_DOCKER)), strlen("//") + TAG_SIZE - 1);

	assert_int_equal(unlink(path_for(DOCKER_FILE)), 0);
	assert_int_equal(mkfifo(path_for(DOCKER_FILE), 0600), 0);
	assert_string_equal(names_of(IN_DOCKER), "//001122334455");

	/* An absolute link starts at the host's root, and not at ours. */
	put("/target", "{\"Name\":\"/linked\"}");
	string_copy(outside, path_for("/target"));
	assert_int_equal(unlink(path_for(DOCKER_FILE)), 0);
	assert_int_equal(symlink(outside, path_for(DOCKER_FILE)), 0);
	assert_string_equal(names_of(IN_DOCKER), "//001122334455");
	assert_int_equal(unlink(path_for(DOCKER_FILE)), 0);
	assert_int_equal(symlink("/target", path_for(DOCKER_FILE)), 0);
	assert_string_equal(names_of(IN_DOCKER), "//linked");
}

static void names_are_retried_kept_and_forgotten(void **state)
{
	struct name_cache *name_cache = open_roster();

	assert_string_equal(ask(name_cache, IN_DOCKER), "//001122334455");
	put(DOCKER_FILE, "{\"Name\":\"/late\"}");
	usleep(150000);
	assert_string_equal(ask(name_cache, IN_DOCKER), "//late");
	put(DOCKER_FILE, "");
	name_cache_expire(name_cache);
	assert_string_equal(ask(name_cache, IN_DOCKER), "//late");
	name_cache_expire(name_cache);
	name_cache_expire(name_cache);
	assert_true(LIST_EMPTY(&name_cache->entries));
	name_cache_close(name_cache);
}

static void users_are_the_hosts(void **state)
{
	struct name_cache *name_cache = open_roster();

	put("/etc/passwd", "admin:x:0:0::/:/bin/sh\nada:x:64:64::/:/bin/sh\n");
	assert_string_equal(user_of(name_cache, 0), "admin");
	assert_string_equal(user_of(name_cache, 64), "ada");
	assert_null(user_of(name_cache, 128));
	name_cache_close(name_cache);
}

static void dockers_files_correct_the_runtime(void **state)
{
	struct name_cache *name_cache = open_roster();
	struct tags tags = {};

	put(DOCKER_FILE, "{\"Name\":\"/job.123\"}");
	cgroup_read(&tags, "4:memory:/lsf/cluster1/job.123.800.1700000000/" ID);
	name_cache_name(name_cache, &tags, 0);
	assert_string_equal(tags.of[TAG_RUNTIME], "docker");
	tags_clear(&tags);
	name_cache_close(name_cache);
}

/* NULL outside a container. */
static const char *enroot_name_of(const char *mounts)
{
	static char name[TAG_SIZE];
	FILE *file = fmemopen((char *)mounts, strlen(mounts), "r");
	bool found = enroot_read_mounts(file, name);

	fclose(file);
	return found ? name : NULL;
}

static void enroots_lock_file_names_its_container(void **state)
{
#define MOUNT(source, target) "911 854 259:2 " source " " target " ro,nosuid - ext4 /dev/md0 rw\n"
	assert_string_equal(enroot_name_of(MOUNT("/enroot/user-7/pyxis_42.0", "/") MOUNT(
				    "/enroot/user-7/pyxis_42.0/.lock", "/.lock")),
			    "pyxis_42.0");
	assert_string_equal(enroot_name_of(MOUNT("/my\\040image/.lock", "/.lock")), "my image");
	assert_string_equal(enroot_name_of(MOUNT("/.lock", "/.lock")), "");
	assert_null(enroot_name_of(MOUNT("/a/.lock", "/.locks") MOUNT("/a/.lock", "/a/.lock")
					   MOUNT("/null", "/.lock") "1 2\n\n"));
}

#define with_host(test) cmocka_unit_test_setup_teardown(test, make_top, remove_top)

int main(void)
{
	const struct CMUnitTest tests[] = {
		with_host(a_kubelet_names_pods),
		with_host(containerd_and_cri_o_name_pods),
		with_host(docker_and_podman_name_containers),
		with_host(bad_files_leave_the_short_id),
		with_host(names_are_retried_kept_and_forgotten),
		with_host(users_are_the_hosts),
		with_host(dockers_files_correct_the_runtime),
		cmocka_unit_test(enroots_lock_file_names_its_container),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
