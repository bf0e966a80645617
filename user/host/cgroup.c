// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/cgroup.h"

#include <string.h>

#include "util/util.h"

/* What may stand before an id, in the same path component. Monitors (conmon) match none. */
static const struct {
	const char *prefix;
	const char *runtime;
} prefixes[] = {
	{ "docker-", "docker" },	 { "libpod-", "podman" },
	{ "libpod-payload-", "podman" }, { "cri-containerd-", "containerd" },
	{ "nerdctl-", "containerd" },	 { "crio-", "cri-o" },
};

/* Under the cgroupfs drivers the id stands alone, and the component before it tells more. */
static const char *runtime_of_parent(const char *parent)
{
	if (!strcmp(parent, "docker"))
		return "docker";
	if (!strcmp(parent, "crio"))
		return "cri-o";
	if (!strncmp(parent, "pod", 3))
		return "cri";
	/* containerd's namespaces, which may have any name. */
	return strcmp(parent, "..") != 0 && parent[0] ? "containerd" : NULL;
}

static void read_component(struct container *container, const char *name, const char *parent)
{
	size_t length = strcspn(name, "."), before = length - CONTAINER_ID_LENGTH;
	const char *runtime = NULL;

	if (length < CONTAINER_ID_LENGTH ||
	    (name[length] && strcmp(name + length, ".scope") != 0) ||
	    strspn(name + before, "0123456789abcdef") != CONTAINER_ID_LENGTH)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strlen(prefixes[i].prefix) == before &&
		    !strncmp(name, prefixes[i].prefix, before))
			runtime = prefixes[i].runtime;
	if (before && !runtime)
		return;
	string_copy(container->id, name + before);
	container->runtime = runtime ?: runtime_of_parent(parent);
}

/* The innermost id wins. systemd-style paths join components with colons too. */
static void read_path(struct container *container, const char *path)
{
	char name[256] = "", parent[sizeof(name)];

	while (*path && *path != '\n') {
		size_t length = strcspn(path, "/:\n");

		string_copy(parent, name);
		string_copy_sized(name, length < sizeof(name) ? length + 1 : sizeof(name), path);
		read_component(container, name, parent);
		path += length + (path[length] == '/' || path[length] == ':');
	}
}

void cgroup_container(struct container *container, const char *text)
{
	*container = (struct container){};
	/* On a hybrid host only some hierarchies name the container. */
	while (*text && !container->id[0]) {
		const char *end = strchrnul(text, '\n');
		const char *path = memchr(text, '/', end - text);

		if (path)
			read_path(container, path);
		text = end + (*end == '\n');
	}
}
