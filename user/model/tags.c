// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/tags.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/util.h"

/* As Docker and Podman print an id, and a UID's first group. */
#define SHORT_ID_LENGTH 12
#define SHORT_UID_LENGTH 8

const struct tag_name tag_names[TAG_COUNT] = {
	[TAG_USER] = { NULL, "user", TAG_USER },
	[TAG_CONTAINER_ID] = { "container", "id", TAG_CONTAINER_ID },
	[TAG_CONTAINER_NAME] = { "container", "name", TAG_CONTAINER_ID },
	[TAG_RUNTIME] = { "container", "runtime", TAG_CONTAINER_ID },
	[TAG_POD_UID] = { "pod", "uid", TAG_POD_UID },
	[TAG_POD_NAME] = { "pod", "name", TAG_POD_UID },
	[TAG_NAMESPACE] = { "pod", "namespace", TAG_POD_UID },
	[TAG_JOB_ID] = { "job", "id", TAG_JOB_ID },
	[TAG_JOB_STEP] = { "job", "step", TAG_JOB_ID },
	[TAG_SCHEDULER] = { "job", "scheduler", TAG_JOB_ID },
	[TAG_ALLOCATION] = { "job", "allocation", TAG_JOB_ID },
};

void tags_set(struct tags *tags, enum tag tag, const char *text)
{
	char *copy = text && text[0] ? must_have(strndup(text, TAG_SIZE - 1)) : NULL;

	free(tags->of[tag]);
	tags->of[tag] = copy;
}

void tags_offer(struct tags *tags, enum tag tag, const char *text)
{
	if (!tags->of[tag])
		tags_set(tags, tag, text);
}

void tags_copy(struct tags *to, const struct tags *from, enum tag first, enum tag last)
{
	for (enum tag tag = first; tag <= last; tag++)
		tags_set(to, tag, from->of[tag]);
}

void tags_clear(struct tags *tags)
{
	for (int tag = 0; tag < TAG_COUNT; tag++)
		tags_set(tags, tag, NULL);
}

void tags_share_job(struct tags *to, const struct tags *from)
{
	for (enum tag tag = TAG_JOB_ID; tag <= TAG_SCHEDULER; tag++)
		to->of[tag] = from->of[tag];
}

bool tags_is(const struct tags *tags, enum tag tag, const char *text)
{
	return tags->of[tag] && text && !strcmp(tags->of[tag], text);
}

static int compare_texts(const struct tags *a, const struct tags *b, enum tag tag)
{
	return strcmp(a->of[tag] ?: "", b->of[tag] ?: "");
}

int tags_compare(const struct tags *a, const struct tags *b, enum tag tag)
{
	int order = compare_texts(a, b, tag);

	return order || tag != TAG_JOB_ID ? order : compare_texts(a, b, TAG_SCHEDULER);
}

const char *tags_show(const struct tags *tags, enum tag tag, char room[TAG_SIZE])
{
	if (tags->of[tag])
		return tags->of[tag];
	room[0] = '\0';
	if (tag == TAG_CONTAINER_NAME)
		snprintf(room, TAG_SIZE, "%.*s", SHORT_ID_LENGTH, tags->of[TAG_CONTAINER_ID] ?: "");
	else if (tag == TAG_POD_NAME)
		snprintf(room, TAG_SIZE, "%.*s", SHORT_UID_LENGTH, tags->of[TAG_POD_UID] ?: "");
	return room;
}
