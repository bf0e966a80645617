// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/events/event_log.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

/* In one interval. Each owner's floods are folded, but there can be any number of owners. */
#define MAX_EVENTS 32768
/* A command's raw event follows its QP's update with few other events between. */
#define MAX_SEARCHED 256
/* An event that repeats is held until it has paused for this long, or for two seconds in all. */
#define REPEAT_PAUSE_NS (250 * NS_PER_MS)
#define MAX_HELD_NS (2 * NS_PER_SECOND)
/* Each can read all of /proc, and enter every network namespace. */
#define LOOK_UPS_PER_SECOND 2
#define MAX_LOOK_UPS 32

void event_log_init(struct event_log *event_log, struct registry *registry,
		    enum events_wanted wanted, uint32_t limit)
{
	*event_log = (struct event_log){ .registry = registry, .wanted = wanted };
	event_log->look_ups = token_bucket_new(LOOK_UPS_PER_SECOND, MAX_LOOK_UPS, clock_ns());
	folds_init(&event_log->folds, limit);
}

void event_log_clear(struct event_log *event_log)
{
	for (size_t i = 0; i < event_log->count; i++)
		rdma_event_free(&event_log->items[i].event);
	free(event_log->items);
	folds_clear(&event_log->folds);
	destroyed_clear(&event_log->destroyed);
}

static bool is_wanted(const struct event_log *event_log, const struct event_meta *meta,
		      bool failure)
{
	const struct registry *registry = event_log->registry;
	uint32_t port = registry->filter->port;

	return event_log->wanted >= (failure ? EVENTS_FAILURES : EVENTS_ALL) &&
	       (!meta->owner || meta->owner->selected) &&
	       (meta->any_device || devices_want(&registry->devices, meta->device)) &&
	       (!port || !meta->port || meta->port == port);
}

static struct logged_event *append(struct event_log *event_log, const struct event_meta *meta,
				   const char *name, const char *error)
{
	struct logged_event *item;

	event_log->items = must_grow(event_log->items, event_log->count, sizeof(*item));
	item = &event_log->items[event_log->count];
	*item = (struct logged_event){ rdma_event_new(name, error), *meta,
				       .serial = event_log->count };
	event_log->count++;
	if (meta->port)
		item->event.qp.port = meta->port;
	return item;
}

static bool is_folded(struct event_log *event_log, const struct event_meta *meta, const char *name,
		      const char *error)
{
	struct fold like = { .owner = meta->owner, .device = meta->device };

	if (meta->is_count)
		return false;
	if (!like.owner)
		like.owner = owners_get_kernel(&event_log->registry->owners, "");
	string_copy(like.name, name);
	string_copy(like.error, error ?: "");
	return !folds_admit(&event_log->folds, &like, meta->time_ns, meta->bytes);
}

struct logged_event *event_log_add(struct event_log *event_log, const struct event_meta *meta,
				   const char *name, const char *error)
{
	bool is_trouble = error || !strcmp(name, "lost");

	if (!is_wanted(event_log, meta, is_trouble) || is_folded(event_log, meta, name, error))
		return NULL;
	/* The last half of the room is kept for failures. */
	if (event_log->count >= (error ? MAX_EVENTS : MAX_EVENTS / 2)) {
		event_log->dropped++;
		return NULL;
	}
	return append(event_log, meta, name, error);
}

static struct logged_event *find_subject(struct event_log *event_log, const struct event_meta *meta,
					 uint64_t object)
{
	for (size_t back = 1; back <= event_log->count && back <= MAX_SEARCHED; back++) {
		struct logged_event *item = &event_log->items[event_log->count - back];

		if (item->latest_ns && item->subject.object == object &&
		    item->meta.owner == meta->owner && item->meta.device == meta->device &&
		    item->meta.port == meta->port)
			return item;
	}
	return NULL;
}

struct logged_event *event_log_add_repeat(struct event_log *event_log,
					  const struct event_meta *meta, const char *name,
					  const char *error, struct event_subject subject)
{
	struct logged_event *item = find_subject(event_log, meta, subject.object);

	if (item && item->subject.type == subject.type) {
		item->event.count++;
		item->latest_ns = meta->time_ns;
		return NULL;
	}
	item = event_log_add(event_log, meta, name, error);
	if (item) {
		item->subject = subject;
		item->first_ns = item->latest_ns = meta->time_ns;
	}
	return item;
}

struct logged_event *event_log_find(struct event_log *event_log, uint32_t thread, const char *name,
				    uint64_t since_ns)
{
	for (size_t back = 1; back <= event_log->count && back <= MAX_SEARCHED; back++) {
		struct logged_event *item = &event_log->items[event_log->count - back];

		if (item->meta.thread == thread && item->meta.time_ns >= since_ns &&
		    !strcmp(item->event.name, name))
			return item;
	}
	return NULL;
}

void logged_event_set_qp(struct logged_event *item, const struct qp *qp)
{
	item->qp = qp->binding.id;
	item->event.qp = qp_identify(qp);
}

static void add_fold(void *context, const struct fold *fold)
{
	struct event_log *event_log = context;
	struct event_meta meta = { fold->owner, fold->device,
				   .time_ns = MAX(fold->latest_ns, event_log->closed_ns) };
	struct rdma_event *event = &append(event_log, &meta, fold->name, fold->error)->event;

	event->count = fold->folded;
	rdma_event_add(event, "folded", DETAIL_FLAG, true);
	if (fold->bytes)
		rdma_event_add(event, "bytes", DETAIL_BYTES, fold->bytes);
}

static void add_losses(struct event_log *event_log, const struct snapshot *snapshot,
		       uint64_t now_ns)
{
	uint64_t events = event_log->registry->maps->state->lost[LOSS_RAW_EVENT];
	uint64_t dropped = event_log->dropped + events - event_log->lost_raw_events;
	struct rdma_event *event;

	event_log->lost_raw_events = events;
	event_log->dropped = 0;
	if (!dropped && !snapshot->lost)
		return;
	event = &append(event_log, &(struct event_meta){ .time_ns = now_ns }, "lost", NULL)->event;
	event->count = dropped + snapshot->lost;
	if (dropped)
		rdma_event_hint(
			event,
			"events came faster than they were read, and these were dropped; --failed leaves room for failures, and --max-qps makes the buffer larger");
	else
		rdma_event_hint(event, "events may be missing: %s",
				reasons_note(snapshot->why_lost));
}

/* Fills in what is learned late: the owner's names and, without BTF, the QPN. */
static void complete(const struct event_log *event_log, struct logged_event *item)
{
	const struct qp *qp = registry_find_id(event_log->registry, &item->qp);
	const struct device *device = item->meta.device ?: qp ? qp->device : NULL;
	struct qp_identity *identity = &item->event.qp;

	if (item->meta.owner)
		item->event.owner = item->meta.owner->identity;
	if (device)
		string_copy(identity->device, device->info.name);
	if (qp && identity->local.qpn == UNKNOWN) {
		identity->local.qpn = qp->identity.local.qpn;
		identity->type = qp_identify(qp).type;
	}
}

static int compare_times(const void *first, const void *second)
{
	const struct logged_event *a = first, *b = second;

	return COMPARE(a->meta.time_ns, b->meta.time_ns) ?: COMPARE(a->serial, b->serial);
}

/* An owner that has ended is about to be freed. */
static bool may_repeat(const struct logged_event *item, uint64_t now_ns)
{
	return item->latest_ns && (item->event.count > 1 || item->subject.comes_in_bursts) &&
	       now_ns < item->latest_ns + REPEAT_PAUSE_NS &&
	       now_ns < item->first_ns + MAX_HELD_NS && item->meta.owner &&
	       !item->meta.owner->ended;
}

void event_log_close(struct event_log *event_log, struct snapshot *snapshot, uint64_t now_ns,
		     bool last)
{
	uint64_t wall_ns = ns_of(snapshot->time);
	size_t held = 0;

	if (!event_log->wanted)
		return;
	folds_close(&event_log->folds, now_ns, last, add_fold, event_log);
	destroyed_forget_owners(&event_log->destroyed);
	add_losses(event_log, snapshot, now_ns);
	if (event_log->count)
		qsort(event_log->items, event_log->count, sizeof(struct logged_event),
		      compare_times);
	for (size_t i = 0; i < event_log->count; i++) {
		struct logged_event *item = &event_log->items[i];

		if (!last && may_repeat(item, now_ns)) {
			/* It is then printed after all that was printed while it waited. */
			item->meta.time_ns = MAX(item->meta.time_ns, now_ns);
			item->serial = held;
			event_log->items[held++] = *item;
			continue;
		}
		complete(event_log, item);
		item->event.time = timespec_of(wall_ns - now_ns + item->meta.time_ns);
		snapshot_add_event(snapshot, &item->event);
	}
	event_log->count = held;
	event_log->closed_ns = now_ns;
}
