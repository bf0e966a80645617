// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/events/event_log.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

/* In one interval. Each owner's floods are folded, but there can be any number of owners. */
#define MAX_ENTRIES 32768
/* A command's result follows its step with few others between. */
#define LOOK_BACK 256

void event_log_init(struct event_log *event_log, struct registry *registry,
		    enum events_wanted wanted, uint32_t limit)
{
	*event_log = (struct event_log){ .registry = registry, .wanted = wanted };
	folds_init(&event_log->folds, limit);
}

void event_log_clear(struct event_log *event_log)
{
	for (size_t i = 0; i < event_log->count; i++)
		rdma_event_free(&event_log->entries[i].event);
	free(event_log->entries);
	folds_clear(&event_log->folds);
}

static bool is_wanted(const struct event_log *event_log, const struct scene *scene, bool failure)
{
	const struct registry *registry = event_log->registry;
	uint32_t port = registry->filter->port;

	return event_log->wanted >= (failure ? EVENTS_FAILURES : EVENTS_ALL) &&
	       (!scene->owner || scene->owner->selected) &&
	       (scene->any_device || devices_want(&registry->devices, scene->device)) &&
	       (!port || !scene->port || scene->port == port);
}

static struct entry *append(struct event_log *event_log, const struct scene *scene,
			    const char *name, const char *error)
{
	struct entry *entry;

	event_log->entries = must_grow(event_log->entries, event_log->count, sizeof(*entry));
	entry = &event_log->entries[event_log->count];
	*entry = (struct entry){ rdma_event_new(name, error), *scene, .serial = event_log->count };
	event_log->count++;
	if (scene->port)
		entry->event.qp.port = scene->port;
	return entry;
}

static bool is_folded(struct event_log *event_log, const struct scene *scene, const char *name,
		      const char *error)
{
	struct fold like = { .owner = scene->owner, .device = scene->device };

	if (scene->is_count)
		return false;
	if (!like.owner)
		like.owner = owners_get_kernel(&event_log->registry->owners, "");
	string_copy(like.name, name);
	string_copy(like.error, error ?: "");
	return !folds_admit(&event_log->folds, &like, scene->time_ns, scene->bytes);
}

struct entry *event_log_add(struct event_log *event_log, const struct scene *scene,
			    const char *name, const char *error)
{
	if (!is_wanted(event_log, scene, error) || is_folded(event_log, scene, name, error))
		return NULL;
	/* The last half of the room is kept for failures. */
	if (event_log->count >= (error ? MAX_ENTRIES : MAX_ENTRIES / 2)) {
		event_log->dropped++;
		return NULL;
	}
	return append(event_log, scene, name, error);
}

struct entry *event_log_find(struct event_log *event_log, uint32_t thread, const char *name,
			     uint64_t since_ns)
{
	for (size_t back = 1; back <= event_log->count && back <= LOOK_BACK; back++) {
		struct entry *entry = &event_log->entries[event_log->count - back];

		if (entry->scene.thread == thread && entry->scene.time_ns >= since_ns &&
		    !strcmp(entry->event.name, name))
			return entry;
	}
	return NULL;
}

void entry_set_qp(struct entry *entry, const struct qp *qp)
{
	entry->qp = qp->binding.id;
	entry->event.qp = qp_identify(qp);
}

static void tell_fold(void *context, const struct fold *fold)
{
	struct event_log *event_log = context;
	struct scene scene = { fold->owner, fold->device,
			       .time_ns = MAX(fold->latest_ns, event_log->closed_ns) };
	struct rdma_event *event = &append(event_log, &scene, fold->name, fold->error)->event;

	event->count = fold->folded;
	rdma_event_add(event, "folded", DETAIL_FLAG, true);
	if (fold->bytes)
		rdma_event_add(event, "bytes", DETAIL_BYTES, fold->bytes);
}

static void tell_losses(struct event_log *event_log, const struct snapshot *snapshot,
			uint64_t now_ns)
{
	uint64_t events = event_log->registry->maps->state->lost[LOSS_RAW_EVENT];
	uint64_t dropped = event_log->dropped + events - event_log->lost_raw_events;
	struct rdma_event *event;

	event_log->lost_raw_events = events;
	event_log->dropped = 0;
	if (!dropped && !snapshot->lost)
		return;
	event = &append(event_log, &(struct scene){ .time_ns = now_ns }, "lost", NULL)->event;
	event->count = dropped + snapshot->lost;
	if (dropped)
		rdma_event_hint(
			event,
			"events came faster than they were read, and these were dropped; --failed leaves room for failures, and --max-qps makes the buffer larger");
	else
		rdma_event_hint(event, "events may be missing: %s",
				reasons_note(snapshot->why_lost));
}

/* Names come a little after a process is first seen, and without types a QP's number does. */
static void complete(const struct event_log *event_log, struct entry *entry)
{
	const struct qp *qp = registry_find_id(event_log->registry, &entry->qp);
	const struct device *device = entry->scene.device ?: qp ? qp->device : NULL;
	struct qp_identity *identity = &entry->event.qp;

	if (entry->scene.owner)
		entry->event.owner = entry->scene.owner->identity;
	if (device)
		string_copy(identity->device, device->info.name);
	if (qp && identity->local.qpn == UNKNOWN) {
		identity->local.qpn = qp->identity.local.qpn;
		identity->type = qp_identify(qp).type;
	}
}

static int compare_times(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	return COMPARE(a->scene.time_ns, b->scene.time_ns) ?: COMPARE(a->serial, b->serial);
}

void event_log_close(struct event_log *event_log, struct snapshot *snapshot, uint64_t now_ns,
		     bool last)
{
	uint64_t wall_ns = ns_of(snapshot->time);

	if (!event_log->wanted)
		return;
	folds_close(&event_log->folds, now_ns, last, tell_fold, event_log);
	tell_losses(event_log, snapshot, now_ns);
	if (event_log->count)
		qsort(event_log->entries, event_log->count, sizeof(struct entry), compare_times);
	for (size_t i = 0; i < event_log->count; i++) {
		struct entry *entry = &event_log->entries[i];

		complete(event_log, entry);
		entry->event.time = timespec_of(wall_ns - now_ns + entry->scene.time_ns);
		snapshot_add_event(snapshot, &entry->event);
	}
	event_log->count = 0;
	event_log->closed_ns = now_ns;
}
