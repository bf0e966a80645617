// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/group.h"

#include <stdlib.h>
#include <string.h>

#include "util/util.h"

const char *group_key_name(enum group_key key)
{
	static const char *const names[] = { "qp",  "process", "container", "pod",
					     "job", "user",    "peer",	    "device" };

	return names[key];
}

bool grouping_has(const struct grouping *by, enum group_key key)
{
	for (size_t i = 0; i < by->count; i++)
		if (by->keys[i] == key)
			return true;
	return false;
}

static int compare_key(const struct row *a, const struct row *b, enum group_key key)
{
	switch (key) {
	case BY_QP:
		if (a->qp.serial == UNKNOWN && b->qp.serial == UNKNOWN)
			return owner_identity_compare(&a->owner, &b->owner);
		return COMPARE(a->qp.serial, b->qp.serial);
	case BY_PROCESS:
		return owner_identity_compare(&a->owner, &b->owner);
	case BY_CONTAINER:
		return tags_compare(&a->owner.tags, &b->owner.tags, TAG_CONTAINER_ID);
	case BY_POD:
		return tags_compare(&a->owner.tags, &b->owner.tags, TAG_POD_UID);
	case BY_JOB:
		return tags_compare(&a->owner.tags, &b->owner.tags, TAG_JOB_ID);
	case BY_USER:
		return COMPARE(a->owner.uid, b->owner.uid);
	case BY_PEER:
		return strcmp(a->qp.peer.gid, b->qp.peer.gid) ?:
			       COMPARE(a->qp.peer.lid, b->qp.peer.lid);
	default:
		return strcmp(a->qp.device, b->qp.device) ?: COMPARE(a->qp.port, b->qp.port);
	}
}

static int compare_rows(const void *a, const void *b, void *grouping)
{
	const struct grouping *by = grouping;
	int order = 0;

	for (size_t i = 0; i < by->count && !order; i++)
		order = compare_key(a, b, by->keys[i]);
	return order;
}

/* A group knows what all its members agree on. */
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

static void agree_name(const char **group, const char *member)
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
	static const enum tag id_of[TAG_COUNT] = {
		[TAG_USER] = TAG_USER,
		[TAG_CONTAINER_ID] = TAG_CONTAINER_ID,
		[TAG_CONTAINER_NAME] = TAG_CONTAINER_ID,
		[TAG_RUNTIME] = TAG_CONTAINER_ID,
		[TAG_POD_UID] = TAG_POD_UID,
		[TAG_POD_NAME] = TAG_POD_UID,
		[TAG_NAMESPACE] = TAG_POD_UID,
		[TAG_JOB_ID] = TAG_JOB_ID,
		[TAG_JOB_STEP] = TAG_JOB_ID,
	};
	const struct tags before = *group;

	for (int tag = 0; tag < TAG_COUNT; tag++) {
		if (tags_compare(&before, member, id_of[tag]) ||
		    (tag == TAG_JOB_STEP && tags_compare(&before, member, tag)))
			group->of[tag] = NULL;
		else if (!group->of[tag])
			group->of[tag] = member->of[tag];
	}
}

static void merge_identity(struct row *group, const struct row *member)
{
	agree_number(&group->owner.pid, member->owner.pid);
	agree_number(&group->owner.start, member->owner.start);
	agree_number(&group->owner.uid, member->owner.uid);
	agree_number(&group->owner.rank, member->owner.rank);
	agree_text(group->owner.comm, member->owner.comm);
	agree_tags(&group->owner.tags, &member->owner.tags);
	agree_name(&group->rdma_status, member->rdma_status);
	agree_number(&group->qp.serial, member->qp.serial);
	agree_text(group->qp.device, member->qp.device);
	agree_number(&group->qp.port, member->qp.port);
	agree_name(&group->qp.type, member->qp.type);
	agree_name(&group->qp.state, member->qp.state);
	agree_endpoint(&group->qp.local, &member->qp.local);
	agree_endpoint(&group->qp.peer, &member->qp.peer);
}

static void merge_quality(struct quality *group, const struct quality *member)
{
	bool mixed = (group->accuracy == ACCURACY_UNSEEN) != (member->accuracy == ACCURACY_UNSEEN);

	if (member->accuracy > group->accuracy)
		*group = *member;
	if (mixed)
		group->accuracy = ACCURACY_PARTIAL;
}

static void merge_psns(struct psn_total *group, struct psn_total member)
{
	group->count += member.count;
	group->whole &= member.whole;
}

static void merge_counts(struct row *group, const struct row *member)
{
	for (int op = 0; member->buckets && op < OP_COUNT; op++) {
		for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
			row_count(group, op, bucket, member->buckets[op][bucket], 0);
		row_count(group, op, 0, 0, member->ops[op].bytes);
	}
	group->qps += member->qps;
	group->errors += member->errors;
	group->unread_sends += member->unread_sends;
	group->unread_receives += member->unread_receives;
	merge_psns(&group->sq_psns, member->sq_psns);
	merge_psns(&group->rq_psns, member->rq_psns);
	if (group->passive != PASSIVE_YES && member->passive != PASSIVE_NO)
		group->passive = member->passive;
	if (member->last_error_ns > group->last_error_ns) {
		group->last_error = member->last_error;
		group->last_error_ns = member->last_error_ns;
	}
	merge_quality(&group->sends, &member->sends);
	merge_quality(&group->receives, &member->receives);
	if (!group->source)
		group->source = member->source;
	else if (member->source && strcmp(group->source, member->source) != 0)
		group->source = "mixed";
}

void group_rows(struct snapshot *snapshot, const struct grouping *by)
{
	struct row *rows = snapshot->rows;
	size_t last = 0;

	if (!snapshot->count)
		return;
	qsort_r(rows, snapshot->count, sizeof(*rows), compare_rows, (void *)by);
	for (size_t i = 1; i < snapshot->count; i++) {
		if (compare_rows(&rows[last], &rows[i], (void *)by)) {
			rows[++last] = rows[i];
			continue;
		}
		merge_identity(&rows[last], &rows[i]);
		merge_counts(&rows[last], &rows[i]);
		free(rows[i].buckets);
	}
	snapshot->count = last + 1;
}

static bool has_owner(const struct snapshot *snapshot, const struct owner_identity *owner)
{
	for (size_t i = 0; i < snapshot->count; i++)
		if (!owner_identity_compare(&snapshot->rows[i].owner, owner))
			return true;
	return false;
}

void group_accumulate(struct snapshot *total, struct snapshot *interval, const struct grouping *by,
		      bool last)
{
	for (size_t i = 0; i < interval->count; i++) {
		struct row *row = &interval->rows[i];
		bool has_queues = row->qps ||
				  (row->rdma_status && !strcmp(row->rdma_status, STATUS_HAS_QPS) &&
				   row->sends.accuracy == ACCURACY_UNSEEN);

		if (has_queues ? !row_is_idle(row) : last && !has_owner(total, &row->owner)) {
			*snapshot_add_row(total) = *row;
			row->buckets = NULL;
		}
	}
	total->time = interval->time;
	total->seconds += interval->seconds;
	total->lost += interval->lost;
	group_rows(total, by);
	snapshot_adopt_tags(total);
	snapshot_clear(interval);
}
