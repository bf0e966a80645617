// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/group.h"

#include <stdlib.h>
#include <string.h>

#include "model/bounds.h"
#include "util/util.h"

const char *group_key_name(enum group_key key)
{
	static const char *const names[] = { "qp",   "process", "container", "pod",  "job",
					     "user", "peer",	"device",    "host", "rank" };

	return names[key];
}

bool grouping_has(const struct grouping *by, enum group_key key)
{
	for (size_t i = 0; i < by->count; i++)
		if (by->keys[i] == key)
			return true;
	return false;
}

bool grouping_splits_owners(const struct grouping *by)
{
	return grouping_has(by, BY_QP) || grouping_has(by, BY_PEER);
}

/* A rank means something only in its job. Where nothing names that, only the process is certain. */
static int compare_ranks(const struct owner_identity *a, const struct owner_identity *b)
{
	int order = tags_compare(&a->tags, &b->tags, TAG_JOB_ID)	   ?:
			    tags_compare(&a->tags, &b->tags, TAG_JOB_STEP) ?:
			    COMPARE(a->rank, b->rank);

	if (order || a->rank == UNKNOWN || a->tags.of[TAG_JOB_ID])
		return order;
	return strverscmp(a->host ?: "", b->host ?: "") ?: owner_identity_compare(a, b);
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
	case BY_RANK:
		return compare_ranks(&a->owner, &b->owner);
	case BY_HOST:
		return strverscmp(a->owner.host ?: "", b->owner.host ?: "");
	case BY_PEER:
		if (a->qp.peer_host || b->qp.peer_host)
			return COMPARE(!a->qp.peer_host, !b->qp.peer_host) ?:
				       strverscmp(a->qp.peer_host, b->qp.peer_host);
		return strcmp(a->qp.peer.gid, b->qp.peer.gid) ?:
			       COMPARE(a->qp.peer.lid, b->qp.peer.lid);
	default:
		return strcmp(a->qp.device, b->qp.device) ?: COMPARE(a->qp.port, b->qp.port);
	}
}

int group_compare(const struct row *a, const struct row *b, const struct grouping *by)
{
	int order = 0;

	for (size_t i = 0; i < by->count && !order; i++)
		order = compare_key(a, b, by->keys[i]);
	return order;
}

static int compare_rows(const void *a, const void *b, void *by)
{
	return group_compare(a, b, by);
}

static bool has_no_queues(const struct row *row)
{
	return !row->qps && row->sends.accuracy == ACCURACY_EXACT;
}

void group_merge(struct row *group, struct row *member, enum merge_axis axis, int precedence)
{
	unsigned int parts = PARTS_ALL;

	if (precedence < 0) {
		struct row first = *group;

		*group = *member;
		*member = first;
		axis = axis == MERGE_LATER ? MERGE_EARLIER : axis;
	}
	if (precedence)
		parts = PART_OWNER | PART_CONTROL | PART_UCX | PART_LATENCY;
	else if (has_no_queues(group) || has_no_queues(member))
		parts &= ~PART_PROGRESS;
	if (!precedence && has_no_queues(group))
		group->progress = member->progress;
	if (group->owner.host != member->owner.host)
		group->owner.pid = UNKNOWN;
	if (parts & PART_QP &&
	    strcmp(group->qp.peer_owner.host ?: "", member->qp.peer_owner.host ?: "") != 0)
		group->qp.peer_owner.pid = UNKNOWN;
	row_merge(group, member, parts, axis);
	row_drop_uncertain(group);
	row_free(member);
}

/* Unseen and sampled rows are about to be merged with the ROW_PORT that has their traffic. */
static void cover_by_port(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++)
		if (snapshot->rows[i].within_port)
			row_take_from_port(&snapshot->rows[i]);
}

static bool has_a_place(const struct row *row, const void *unused)
{
	(void)unused;
	return row->kind != ROW_CALLS || !row_holds_qps(row);
}

/* Calls belong to no QP or peer. Only an owner without QPs keeps a row that can hold them. */
static void leave_control_out(struct snapshot *snapshot)
{
	snapshot_filter(snapshot, has_a_place, NULL);
	for (struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count; row++)
		if (row_holds_qps(row) && row->control_quality.accuracy != ACCURACY_UNSEEN)
			row->control_quality = quality_judge(false, REASON(not_per_qp));
}

void group_rows(struct snapshot *snapshot, const struct grouping *by)
{
	struct row *rows = snapshot->rows;
	size_t last = 0;

	if (snapshot->count && grouping_splits_owners(by))
		leave_control_out(snapshot);
	else
		cover_by_port(snapshot);
	if (!snapshot->count)
		return;
	qsort_r(rows, snapshot->count, sizeof(*rows), compare_rows, (void *)by);
	for (size_t i = 1; i < snapshot->count; i++) {
		if (compare_rows(&rows[last], &rows[i], (void *)by))
			rows[++last] = rows[i];
		else
			group_merge(&rows[last], &rows[i], MERGE_MEMBER,
				    row_is_aside(&rows[i]) - row_is_aside(&rows[last]));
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

static bool has_wrs_to_add(const struct snapshot *total, const struct row *row, bool last)
{
	if (row->kind == ROW_QP || row->kind == ROW_UNLISTED || row->kind == ROW_UCX)
		return !row_is_idle(row);
	return last && !has_owner(total, &row->owner);
}

void group_accumulate(struct snapshot *total, struct snapshot *interval, const struct grouping *by,
		      enum measure measure, bool last)
{
	for (size_t i = 0; i < interval->count; i++) {
		struct row *row = &interval->rows[i];

		if (measure == MEASURE_SIZE ? has_wrs_to_add(total, row, last) :
					      row_has_histogram(row, measure)) {
			*snapshot_add_row(total) = *row;
			*row = (struct row){};
		}
	}
	total->time = interval->time;
	total->seconds += interval->seconds;
	total->lost += interval->lost;
	group_rows(total, by);
	snapshot_adopt_tags(total);
	snapshot_clear(interval);
}
