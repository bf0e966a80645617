// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/cgroup.h"

#include <stdio.h>
#include <string.h>

#include "model/cgroup_job.h"
#include "model/job_id.h"
#include "util/text.h"
#include "util/util.h"

#define HEX_DIGITS "0123456789abcdef"
#define ID_LENGTH 64
/* A static pod's UID is a hash, with no dashes. */
#define HASH_UID_LENGTH 32

/* One hierarchy's path, read from the root down, so that the innermost of each kind stays. */
struct reading {
	struct tags tags;
	int depth;	       /* the containers and pods on the way */
	const char *scheduler; /* whose own cgroup is on the way */
	bool in_ecs;
};

/* What may stand before an id, in the same path component. Monitors (conmon) match none. */
static const struct {
	const char *prefix;
	const char *runtime;
} prefixes[] = {
	{ "docker-", RUNTIME_DOCKER },	       { "libpod-", RUNTIME_PODMAN },
	{ "libpod-payload-", RUNTIME_PODMAN }, { "cri-containerd-", RUNTIME_CONTAINERD },
	{ "nerdctl-", RUNTIME_CONTAINERD },    { "crio-", "cri-o" },
};

bool cgroup_id_is_hex(const char *id)
{
	return text_is_made_of(id, HEX_DIGITS) && strlen(id) == ID_LENGTH;
}

/* Under the cgroupfs drivers the id stands alone, and the component before it tells more. */
static const char *runtime_of_parent(const struct reading *reading, const char *parent)
{
	if (!strcmp(parent, "docker") || reading->in_ecs)
		return RUNTIME_DOCKER;
	if (!strcmp(parent, "crio"))
		return "cri-o";
	if (text_after(parent, "pod"))
		return "cri";
	/* containerd's namespaces, which may have any name. */
	return strcmp(parent, "..") != 0 && parent[0] ? RUNTIME_CONTAINERD : NULL;
}

static void set_container(struct reading *reading, const char *id, const char *runtime)
{
	tags_set(&reading->tags, TAG_CONTAINER_ID, id);
	tags_set(&reading->tags, TAG_CONTAINER_NAME, NULL);
	tags_set(&reading->tags, TAG_RUNTIME, runtime);
	reading->depth++;
}

static void read_oci(struct reading *reading, const char *name, const char *parent)
{
	/* Directly under Podman's parent, a bare id is a pod's, and holds the monitors too. */
	if (cgroup_id_is_hex(name) && strcmp(parent, "libpod_parent") != 0)
		set_container(reading, name, runtime_of_parent(reading, parent));
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (cgroup_id_is_hex(text_after(name, prefixes[i].prefix)))
			set_container(reading, name + strlen(prefixes[i].prefix),
				      prefixes[i].runtime);
	/* ECS's agent puts a task's Docker containers in /ecs/TASK. */
	reading->in_ecs = !reading->depth && (reading->in_ecs || !strcmp(parent, "ecs"));
}

static void read_lxc(struct reading *reading, const char *name, const char *parent)
{
	bool bare = !strcmp(parent, "lxc") || !strcmp(parent, "lxc.payload");
	const char *id = bare ? name : text_after(name, "lxc.payload.");

	if (id && id[0]) {
		set_container(reading, id, "lxc");
		tags_set(&reading->tags, TAG_CONTAINER_NAME, id);
	}
}

static void read_apptainer(struct reading *reading, const char *name, const char *parent)
{
	const char *pid = text_after(name, "apptainer-") ?: text_after(name, "singularity-");

	if (!strcmp(parent, "apptainer") || !strcmp(parent, "singularity"))
		pid = name;
	if (text_is_made_of(pid, TEXT_DIGITS))
		set_container(reading, pid, RUNTIME_APPTAINER);
}

/* "podUID", or under the systemd driver "...-podUID" with underscores for the dashes. */
static void read_pod(struct reading *reading, const char *name)
{
	const char *start = text_after(name, "pod") ?: text_after(strrchr(name, '-') ?: "", "-pod");
	size_t length = start ? strlen(start) : 0;
	char *uid;

	if (!(length == HASH_UID_LENGTH && text_is_made_of(start, HEX_DIGITS)) &&
	    !(length == UUID_LENGTH && text_is_made_of(start, HEX_DIGITS "-_")))
		return;
	tags_set(&reading->tags, TAG_POD_UID, start);
	for (uid = reading->tags.of[TAG_POD_UID]; (uid = strchr(uid, '_'));)
		*uid = '-';
	reading->depth++;
}

static void strip_unit_type(char *name)
{
	char *dot = strrchr(name, '.');

	if (dot && (!strcmp(dot, ".scope") || !strcmp(dot, ".slice")))
		*dot = '\0';
}

/* systemd-style paths join components with colons too. */
static void read_path(struct reading *reading, const char *path)
{
	char name[TAG_SIZE] = "", parent[TAG_SIZE];

	while (*path && *path != '\n') {
		size_t length = strcspn(path, "/:\n");

		string_copy(parent, name);
		string_copy_sized(name, length < sizeof(name) ? length + 1 : sizeof(name), path);
		strip_unit_type(name);
		read_oci(reading, name, parent);
		read_lxc(reading, name, parent);
		read_apptainer(reading, name, parent);
		read_pod(reading, name);
		cgroup_job_read(&reading->tags, &reading->scheduler, name, parent);
		path += length + (path[length] == '/' || path[length] == ':');
	}
}

/* A line is "NUMBER:CONTROLLERS:PATH". Moves `*text` to the next; returns NULL at the end. */
static const char *next_path(const char **text, const char **controllers)
{
	while (**text) {
		const char *line = *text, *end = strchrnul(line, '\n');
		const char *first = memchr(line, ':', end - line);
		const char *second = first ? memchr(first + 1, ':', end - first - 1) : NULL;

		*text = end + (*end == '\n');
		if (second) {
			*controllers = first + 1;
			return second + 1;
		}
	}
	return NULL;
}

/* On a hybrid host, users can make cgroups in the unified hierarchy, which /proc lists last. */
static bool says_more(const struct tags *found, const struct tags *known)
{
	if (!found->of[TAG_JOB_ID] || known->of[TAG_JOB_STEP])
		return false;
	return !known->of[TAG_JOB_ID] || job_is_under(known, SCHEDULER_NOMAD) ||
	       !tags_compare(found, known, TAG_JOB_ID);
}

/* With cgroup v1, some hierarchies stop short of the container or the step. The deepest wins. */
void cgroup_read(struct tags *tags, const char *text)
{
	const char *path, *controllers;
	int deepest = 0;

	while ((path = next_path(&text, &controllers))) {
		struct reading reading = {};

		read_path(&reading, path);
		if (reading.depth > deepest) {
			deepest = reading.depth;
			tags_copy(tags, &reading.tags, TAG_CONTAINER_ID, TAG_POD_UID);
		}
		if (says_more(&reading.tags, tags))
			tags_copy(tags, &reading.tags, TAG_JOB_ID, TAG_ALLOCATION);
		tags_clear(&reading.tags);
	}
}

/* Compares whole components, however many slashes separate them. */
static bool starts_with_path(const char *path, const char *start)
{
	for (;;) {
		size_t length;

		path += strspn(path, "/");
		start += strspn(start, "/");
		length = strcspn(start, "/");
		if (!length)
			return true;
		if (strcspn(path, "/\n") != length || memcmp(path, start, length) != 0)
			return false;
		path += length;
		start += length;
	}
}

/* Hosts with cgroup v1 mount each hierarchy under the name of a controller, or of them all. */
static const char *after_mount_point(const char *path, const char *controllers)
{
	char list[TAG_SIZE], wanted[TAG_SIZE];
	int length;

	controllers = text_after(controllers, "name=") ?: controllers;
	if (controllers[0] == ':')
		controllers = "unified";
	snprintf(list, sizeof(list), ",%.*s,", (int)strcspn(controllers, ":"), controllers);
	path += strspn(path, "/");
	length = (int)strcspn(path, "/");
	snprintf(wanted, sizeof(wanted), ",%.*s,", length, path);
	return strstr(list, wanted) ? path + length : NULL;
}

bool cgroup_is_under(const char *text, const char *path)
{
	static const char mount_point[] = "/sys/fs/cgroup";
	const char *mounted = strstr(path, mount_point), *own, *controllers;

	if (mounted)
		path = mounted + strlen(mount_point);
	while ((own = next_path(&text, &controllers))) {
		const char *inner = mounted ? after_mount_point(path, controllers) : NULL;

		if (starts_with_path(own, path) || (inner && starts_with_path(own, inner)))
			return true;
	}
	return false;
}

void cgroup_append(char **text, const char *components, size_t size)
{
	size_t used = *text ? strlen(*text) : 0;
	char *at;

	*text = must_resize(*text, used + size + sizeof("0::/\n"), 1);
	at = stpcpy(*text + used, size ? "0::" : "0::/");
	while (size) {
		const char *before = memrchr(components, '\0', size - 1);
		size_t start = before ? (size_t)(before - components) + 1 : 0;

		*at++ = '/';
		at = mempcpy(at, components + start, size - 1 - start);
		size = start;
	}
	memcpy(at, "\n", sizeof("\n"));
}
