/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A process's user, container, pod and job, as text. */
#ifndef MODEL_TAGS_H
#define MODEL_TAGS_H

#include <stdbool.h>
#include <stddef.h>

/* Holds any name that Kubernetes or a file system allows. Longer ones are cut. */
#define TAG_SIZE 256

enum tag {
	TAG_USER,
	TAG_CONTAINER_ID,
	TAG_CONTAINER_NAME,
	TAG_RUNTIME,
	TAG_POD_UID,
	TAG_POD_NAME,
	TAG_NAMESPACE,
	TAG_JOB_ID,
	TAG_JOB_STEP,
	TAG_SCHEDULER,
	TAG_ALLOCATION, /* Nomad's, or Slurm's SLUID */
	TAG_COUNT,
};

/* Where each tag is in JSON, and the tag that identifies what it describes. */
extern const struct tag_name {
	const char *object; /* NULL: at the top level */
	const char *name;
	enum tag id;
} tag_names[TAG_COUNT];

/* NULL is unknown, and no text is empty. The texts are untrusted, and may hold any bytes. */
struct tags {
	char *of[TAG_COUNT];
};

/* These are for tags that own their texts. A row's belong to its snapshot. */
void tags_set(struct tags *tags, enum tag tag, const char *text);
/* Sets the tag only if it is unknown. */
void tags_offer(struct tags *tags, enum tag tag, const char *text);
void tags_copy(struct tags *to, const struct tags *from, enum tag first, enum tag last);
void tags_clear(struct tags *tags);

/* For tags that do not own their texts: points to the job, with its step and its scheduler. */
void tags_share_job(struct tags *to, const struct tags *from);

/* False if either is unknown. */
bool tags_is(const struct tags *tags, enum tag tag, const char *text);
/* Unknown comes first. Two schedulers' jobs differ even if they have the same id. */
int tags_compare(const struct tags *a, const struct tags *b, enum tag tag);
/* As users see it: the short id stands in for an unknown container's or pod's name. May be "". */
const char *tags_show(const struct tags *tags, enum tag tag, char room[TAG_SIZE]);

#endif
