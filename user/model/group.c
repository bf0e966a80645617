// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/group.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

const char *group_key_name(enum group_key key)
{
	static const char *const names[] = { "qp",   "process", "container", "pod", "job",
					     "user", "peer",	"device",    "host" };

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

static void merge_owner(struct row *group, const struct row *member)
{
	agree_number(&group->owner.pid,
		     group->owner.host == member->owner.host ? member->owner.pid : UNKNOWN);
	agree_name(&group->owner.host, member->owner.host);
	agree_number(&group->owner.start, member->owner.start);
	agree_number(&group->owner.uid, member->owner.uid);
	agree_number(&group->owner.rank, member->owner.rank);
	agree_text(group->owner.comm, member->owner.comm);
	agree_tags(&group->owner.tags, &member->owner.tags);
}

static void merge_qp(struct row *group, const struct row *member)
{
	agree_name(&group->rdma_status, member->rdma_status);
	agree_number(&group->qp.serial, member->qp.serial);
	agree_text(group->qp.device, member->qp.device);
	agree_number(&group->qp.port, member->qp.port);
	agree_name(&group->qp.type, member->qp.type);
	agree_name(&group->qp.state, member->qp.state);
	agree_endpoint(&group->qp.local, &member->qp.local);
	agree_endpoint(&group->qp.peer, &member->qp.peer);
	agree_name(&group->qp.peer_host, member->qp.peer_host);
}

static void merge_psns(struct psn_total *group, struct psn_total member)
{
	group->count += member.count;
	group->whole &= member.whole;
}

static bool has_no_queues(const struct row *row)
{
	return !row->qps && row->sends.accuracy == ACCURACY_EXACT;
}

/* One member that is stuck, or that moves, says enough, whatever is known of the others. */
static void merge_progress(struct progress *group, const struct progress *member)
{
	double longest = MAX(group->stalled_seconds, member->stalled_seconds);

	if (group->outstanding != UNKNOWN)
		group->outstanding = member->outstanding == UNKNOWN ?
					     UNKNOWN :
					     group->outstanding + member->outstanding;
	group->stalled_seconds =
		longest > 0 ? longest : MIN(group->stalled_seconds, member->stalled_seconds);
	group->idle_seconds = group->idle_seconds == 0 || member->idle_seconds == 0 ?
				      0 :
				      MIN(group->idle_seconds, member->idle_seconds);
	group->since_start &= member->since_start;
}

static void merge_errors(struct row *group, const struct row *member)
{
	group->errors += member->errors;
	if (member->last_error_ns > group->last_error_ns) {
		group->last_error = member->last_error;
		group->last_error_ns = member->last_error_ns;
	}
	if (member->root_error_ns > group->root_error_ns) {
		group->root_error = member->root_error;
		group->root_error_ns = member->root_error_ns;
	}
}

void group_add_traffic(struct row *group, const struct row *member)
{
	for (int op = 0; member->buckets && op < OP_COUNT; op++) {
		for (int bucket = 0; bucket < SIZE_BUCKETS; bucket++)
			row_count(group, op, bucket, member->buckets[op][bucket], 0);
		row_count(group, op, 0, 0, member->ops[op].bytes);
	}
	group->from_port |= member->from_port;
	for (int way = 0; way < DIRECTIONS; way++)
		group->port_bytes[way] += member->port_bytes[way];
	group->unread_sends += member->unread_sends;
	group->unread_receives += member->unread_receives;
	merge_psns(&group->sq_psns, member->sq_psns);
	merge_psns(&group->rq_psns, member->rq_psns);
	if (group->passive != PASSIVE_YES && member->passive != PASSIVE_NO)
		group->passive = member->passive;
	merge_errors(group, member);
	quality_merge(&group->sends, &member->sends);
	quality_merge(&group->receives, &member->receives);
	if (!group->source)
		group->source = member->source;
	else if (member->source && strcmp(group->source, member->source) != 0)
		group->source = "mixed";
}

static void merge_counts(struct row *group, const struct row *member)
{
	if (has_no_queues(group))
		group->progress = member->progress;
	else if (!has_no_queues(member))
		merge_progress(&group->progress, &member->progress);
	group->qps += member->qps;
	group->live_qps += member->live_qps;
	group->active_qps += member->active_qps;
	group_add_traffic(group, member);
}

/* What is aside says nothing of which QPs a group has, or how they are seen. */
void group_merge(struct row *group, struct row *member)
{
	if (group->aside && !member->aside) {
		struct row aside = *group;

		*group = *member;
		*member = aside;
	}
	merge_owner(group, member);
	if (group->aside == member->aside) {
		merge_qp(group, member);
		merge_counts(group, member);
	}
	quality_merge(&group->control_quality, &member->control_quality);
	control_add(&group->control, &member->control);
	ucx_add(&group->ucx, member->ucx);
	group->has_polls |= member->has_polls;
	row_free(member);
}

/* They are about to be merged with the row that has their traffic. */
static void cover_by_port(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->count; i++)
		if (snapshot->rows[i].within_port)
			row_take_from_port(&snapshot->rows[i]);
}

static bool has_a_place(const struct row *row, const void *unused)
{
	(void)unused;
	return !row->aside || row->ucx || !row_holds_qps(row);
}

/* Only an owner with no QPs still has one row, to which its figures can go. */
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
			group_merge(&rows[last], &rows[i]);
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

static bool has_requests_to_add(const struct snapshot *total, const struct row *row, bool last)
{
	bool has_queues =
		row->qps || (row_holds_qps(row) && row->sends.accuracy == ACCURACY_UNSEEN);

	return has_queues || row->ucx ? !row_is_idle(row) : last && !has_owner(total, &row->owner);
}

void group_accumulate(struct snapshot *total, struct snapshot *interval, const struct grouping *by,
		      enum measure measure, bool last)
{
	for (size_t i = 0; i < interval->count; i++) {
		struct row *row = &interval->rows[i];

		if (measure == MEASURE_SIZE ? has_requests_to_add(total, row, last) :
					      row->control.buckets != NULL) {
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
