// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Finds the names of pods and containers in the names of a kubelet's log files. It opens none. */
#include "collect/registry/tenant/name_cache.h"

#include <string.h>

#include "host/root.h"
#include "util/text.h"
#include "util/util.h"

/* Both kinds of name have three parts, and Kubernetes allows no underscore in any. */
struct parts {
	char text[TAG_SIZE];
	char *first;
	char *second;
	char *rest;
};

static bool split(struct parts *parts, const char *name)
{
	string_copy(parts->text, name);
	parts->rest = parts->text;
	parts->first = strsep(&parts->rest, "_");
	parts->second = strsep(&parts->rest, "_");
	return parts->rest;
}

/* POD_NAMESPACE_CONTAINER-ID.log */
static bool read_container_log(const char *name, void *context)
{
	struct tags *tags = context;
	struct parts parts;
	char *dash = split(&parts, name) ? strrchr(parts.rest, '-') : NULL;
	const char *end = dash ? text_after(dash + 1, tags->of[TAG_CONTAINER_ID]) : NULL;

	if (!end || strcmp(end, ".log") != 0)
		return false;
	*dash = '\0';
	tags_offer(tags, TAG_POD_NAME, parts.first);
	tags_offer(tags, TAG_NAMESPACE, parts.second);
	tags_offer(tags, TAG_CONTAINER_NAME, parts.rest);
	return true;
}

/* NAMESPACE_POD_UID */
static bool read_pod_directory(const char *name, void *context)
{
	struct tags *tags = context;
	struct parts parts;

	if (!split(&parts, name) || strcmp(parts.rest, tags->of[TAG_POD_UID]) != 0)
		return false;
	tags_offer(tags, TAG_NAMESPACE, parts.first);
	tags_offer(tags, TAG_POD_NAME, parts.second);
	return true;
}

void kubelet_find_names(int root, struct tags *tags)
{
	if (tags->of[TAG_CONTAINER_ID])
		root_each(root, "/var/log/containers", read_container_log, tags);
	if (tags->of[TAG_POD_UID] && !tags->of[TAG_POD_NAME])
		root_each(root, "/var/log/pods", read_pod_directory, tags);
}
