// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A process may change its name, but a kernel ULP has nothing else. */
int owner_identity_compare(const struct owner_identity *a, const struct owner_identity *b)
{
	if (a->pid == UNKNOWN && b->pid == UNKNOWN)
		return strcmp(a->comm, b->comm);
	return COMPARE(a->pid, b->pid) ?: COMPARE(a->start, b->start);
}

const char *owner_show_user(const struct owner_identity *owner, char room[TAG_SIZE])
{
	if (owner->tags.of[TAG_USER] || owner->uid == UNKNOWN)
		return owner->tags.of[TAG_USER] ?: "";
	snprintf(room, TAG_SIZE, "%" PRId64, owner->uid);
	return room;
}

static void agree_number(int64_t *group, int64_t member)
{
	if (*group != member)
		*group = UNKNOWN;
}

static void agree_text(char *group, const char *member)
{
	if (strcmp(group, member) != 0)
		group[0] = '\0';
}

void agree_word(const char **group, const char *member)
{
	if (!*group || !member || strcmp(*group, member) != 0)
		*group = NULL;
}

static void agree_endpoint(struct endpoint *group, const struct endpoint *member)
{
	agree_number(&group->qpn, member->qpn);
	agree_number(&group->lid, member->lid);
	agree_text(group->gid, member->gid);
}

/* A name or a step means nothing without its id. A name may have been found only later. */
static void agree_tags(struct tags *group, const struct tags *member)
{
	const struct tags before = *group;

	for (int tag = 0; tag < TAG_COUNT; tag++) {
		if (tags_compare(&before, member, tag_names[tag].id) ||
		    (tag == TAG_JOB_STEP && tags_compare(&before, member, tag)))
			group->of[tag] = NULL;
		else if (!group->of[tag])
			group->of[tag] = member->of[tag];
	}
}

void agree_on_owner(void *group_owner, const void *member_owner)
{
	const struct owner_identity *member = member_owner;
	struct owner_identity *group = group_owner;

	agree_number(&group->pid, group->host == member->host ? member->pid : UNKNOWN);
	agree_word(&group->host, member->host);
	agree_number(&group->start, member->start);
	agree_number(&group->uid, member->uid);
	agree_number(&group->rank, member->rank);
	agree_text(group->comm, member->comm);
	agree_tags(&group->tags, &member->tags);
}

void agree_on_qp(void *group_qp, const void *member_qp)
{
	const struct qp_identity *member = member_qp;
	struct qp_identity *group = group_qp;

	agree_number(&group->serial, member->serial);
	agree_text(group->device, member->device);
	agree_number(&group->port, member->port);
	agree_word(&group->type, member->type);
	agree_word(&group->state, member->state);
	agree_endpoint(&group->local, &member->local);
	agree_endpoint(&group->peer, &member->peer);
	agree_word(&group->peer_host, member->peer_host);
}
