// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Finds the names of containers and pods in the files that Docker, Podman, containerd and CRI-O
 * keep. Those hold secrets too, so only the named keys are taken.
 */
#include "collect/registry/tenant/name_cache.h"

#include <json.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "host/root.h"
#include "model/cgroup.h"
#include "util/util.h"

/* Podman's list takes about 500 bytes for each container. */
#define MAX_FILE_SIZE (4 << 20)
#define STORAGE "/var/lib/containers/storage"
#define CRI_O_BUNDLE "/run/containers/storage/overlay-containers/%s/userdata/config.json"

struct search {
	int root;
	struct tags *tags;
	const char *id;
	const char *directory; /* the one that is being listed */
};

/* NULL unless the file holds JSON. The caller releases it. */
static __attribute__((format(printf, 2, 3))) json_object *load(const struct search *search,
							       const char *format, ...)
{
	char path[PATH_MAX], *text;
	json_object *content;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	text = root_read_text(search->root, path, MAX_FILE_SIZE);
	content = text ? json_tokener_parse(text) : NULL;
	free(text);
	return content;
}

/* These take NULL, and values of the wrong type. */
static json_object *member(json_object *object, const char *name)
{
	return json_object_object_get(object, name);
}

static const char *text_of(json_object *value)
{
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

static void read_annotations(struct tags *tags, json_object *annotations)
{
	static const struct {
		const char *key;
		enum tag tag;
	} keys[] = {
		{ "io.kubernetes.cri.container-name", TAG_CONTAINER_NAME },
		{ "io.kubernetes.cri.sandbox-name", TAG_POD_NAME },
		{ "io.kubernetes.cri.sandbox-namespace", TAG_NAMESPACE },
		{ "io.kubernetes.cri.sandbox-uid", TAG_POD_UID },
		{ "io.kubernetes.container.name", TAG_CONTAINER_NAME },
		{ "io.kubernetes.pod.name", TAG_POD_NAME },
		{ "io.kubernetes.pod.namespace", TAG_NAMESPACE },
		{ "io.kubernetes.pod.uid", TAG_POD_UID },
		{ "nerdctl/name", TAG_CONTAINER_NAME },
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		tags_offer(tags, keys[i].tag, text_of(member(annotations, keys[i].key)));
}

/* Takes the annotations of an OCI bundle's config.json, and releases it. False if it is NULL. */
static bool read_bundle(const struct search *search, json_object *config)
{
	bool found = config;

	read_annotations(search->tags, member(config, "annotations"));
	json_object_put(config);
	return found;
}

static bool try_containerd_namespace(const char *name, void *context)
{
	const struct search *search = context;

	return read_bundle(
		search, load(search, "%s/%s/%s/config.json", search->directory, name, search->id));
}

static bool try_containerd(struct search *search)
{
#define TASKS "/containerd/io.containerd.runtime.v2.task"
	static const char *const directories[] = { "/run" TASKS, "/run/k3s" TASKS, "/run/k0s" TASKS,
						   "/var/snap/microk8s/common/run" TASKS };

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		search->directory = directories[i];
		if (root_each(search->root, directories[i], try_containerd_namespace, search))
			return true;
	}
	return false;
}

static bool try_docker(const struct search *search)
{
	json_object *daemon = load(search, "/etc/docker/daemon.json"), *config = NULL;
	const char *directories[] = { text_of(member(daemon, "data-root")), "/var/lib/docker",
				      "/var/snap/docker/common/var-lib-docker" };
	const char *name;
	bool found;

	for (size_t i = 0; i < ARRAY_SIZE(directories) && !config; i++)
		if (directories[i][0])
			config = load(search, "%s/containers/%s/config.v2.json", directories[i],
				      search->id);
	found = config;
	if (found)
		tags_set(search->tags, TAG_RUNTIME, RUNTIME_DOCKER);
	/* Under Kubernetes, Docker's own name for it is a compound of these. */
	if (search->tags->of[TAG_POD_UID])
		read_annotations(search->tags, member(member(config, "Config"), "Labels"));
	name = text_of(member(config, "Name"));
	tags_offer(search->tags, TAG_CONTAINER_NAME, name + (name[0] == '/'));
	json_object_put(config);
	json_object_put(daemon);
	return found;
}

/* One directory for each storage driver, with a second list for containers run with --rm. */
static bool try_podman_driver(const char *name, void *context)
{
	static const char *const lists[] = { "containers.json", "volatile-containers.json" };
	const struct search *search = context;
	struct tags *tags = search->tags;

	for (size_t i = 0; i < ARRAY_SIZE(lists) && strstr(name, "-containers"); i++) {
		json_object *list = load(search, STORAGE "/%s/%s", name, lists[i]);

		for (size_t k = 0; k < length_of(list); k++) {
			json_object *entry = json_object_array_get_idx(list, k);
			json_object *names = member(entry, "names");

			if (!strcmp(text_of(member(entry, "id")), search->id) && length_of(names))
				tags_offer(tags, TAG_CONTAINER_NAME,
					   text_of(json_object_array_get_idx(names, 0)));
		}
		json_object_put(list);
	}
	return tags->of[TAG_CONTAINER_NAME];
}

/* A cgroup path with a bare id does not identify the runtime, so each is tried. */
void runtime_find_names(int root, struct tags *tags)
{
	struct search search = { root, tags, tags->of[TAG_CONTAINER_ID], NULL };

	if (tags_is(tags, TAG_RUNTIME, RUNTIME_PODMAN))
		root_each(root, STORAGE, try_podman_driver, &search);
	else if (!try_docker(&search) && !try_containerd(&search))
		read_bundle(&search, load(&search, CRI_O_BUNDLE, search.id));
}
