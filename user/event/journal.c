// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "event/journal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

/* In one interval. Each owner's floods are folded, but there can be any number of owners. */
#define MOST_ENTRIES 32768
/* A command's result follows its step with few others between. */
#define LOOK_BACK 256

void journal_init(struct journal *journal, struct registry *registry, enum notices_wanted wanted,
		  uint32_t limit)
{
	*journal = (struct journal){ .registry = registry, .wanted = wanted };
	folds_init(&journal->folds, limit);
}

void journal_clear(struct journal *journal)
{
	for (size_t i = 0; i < journal->count; i++)
		incident_free(&journal->entries[i].incident);
	free(journal->entries);
	folds_clear(&journal->folds);
}

static bool is_wanted(const struct journal *journal, const struct scene *scene, bool failure)
{
	const struct registry *registry = journal->registry;
	uint32_t port = registry->filter->port;

	return journal->wanted >= (failure ? NOTICES_FAILURES : NOTICES_ALL) &&
	       (!scene->owner || scene->owner->selected) &&
	       (scene->any_device || devices_want(&registry->devices, scene->device)) &&
	       (!port || !scene->port || scene->port == port);
}

static struct entry *append(struct journal *journal, const struct scene *scene, const char *event,
			    const char *error)
{
	struct entry *entry;

	if (journal->count == journal->capacity) {
		journal->capacity = journal->capacity * 2 + 16;
		journal->entries = must_resize(journal->entries, journal->capacity, sizeof(*entry));
	}
	entry = &journal->entries[journal->count];
	*entry = (struct entry){ incident_new(event, error), *scene, .serial = journal->count };
	journal->count++;
	if (scene->port)
		entry->incident.qp.port = scene->port;
	return entry;
}

static bool is_folded(struct journal *journal, const struct scene *scene, const char *event,
		      const char *error)
{
	struct fold like = { .owner = scene->owner, .device = scene->device };

	if (scene->is_count)
		return false;
	if (!like.owner)
		like.owner = owners_get_kernel(&journal->registry->owners, "");
	string_copy(like.event, event);
	string_copy(like.error, error ?: "");
	return !folds_admit(&journal->folds, &like, scene->time_ns, scene->bytes);
}

struct entry *journal_add(struct journal *journal, const struct scene *scene, const char *event,
			  const char *error)
{
	if (!is_wanted(journal, scene, error) || is_folded(journal, scene, event, error))
		return NULL;
	/* The last half of the room is kept for failures. */
	if (journal->count >= (error ? MOST_ENTRIES : MOST_ENTRIES / 2)) {
		journal->dropped++;
		return NULL;
	}
	return append(journal, scene, event, error);
}

struct entry *journal_find(struct journal *journal, uint32_t thread, const char *event,
			   uint64_t since_ns)
{
	for (size_t back = 1; back <= journal->count && back <= LOOK_BACK; back++) {
		struct entry *entry = &journal->entries[journal->count - back];

		if (entry->scene.thread == thread && entry->scene.time_ns >= since_ns &&
		    !strcmp(entry->incident.event, event))
			return entry;
	}
	return NULL;
}

void entry_set_qp(struct entry *entry, const struct qp *qp)
{
	entry->qp = qp->binding.id;
	entry->incident.qp = qp_identify(qp);
}

static void tell_fold(void *context, const struct fold *fold)
{
	struct journal *journal = context;
	struct scene scene = { fold->owner, fold->device,
			       .time_ns = MAX(fold->latest_ns, journal->closed_ns) };
	struct incident *incident = &append(journal, &scene, fold->event, fold->error)->incident;

	incident->count = fold->folded;
	incident_add(incident, "folded", DETAIL_FLAG, true);
	if (fold->bytes)
		incident_add(incident, "bytes", DETAIL_BYTES, fold->bytes);
}

static void tell_losses(struct journal *journal, const struct snapshot *snapshot, uint64_t now_ns)
{
	uint64_t notices = journal->registry->maps->state->lost_notices;
	uint64_t dropped = journal->dropped + notices - journal->lost_notices;
	struct incident *incident;

	journal->lost_notices = notices;
	journal->dropped = 0;
	if (!dropped && !snapshot->lost)
		return;
	incident = &append(journal, &(struct scene){ .time_ns = now_ns }, "lost", NULL)->incident;
	incident->count = dropped + snapshot->lost;
	if (dropped)
		incident_hint(
			incident,
			"events came faster than they were read, and these were dropped; --failed leaves room for failures, and --max-qps makes the buffer larger");
	else
		incident_hint(incident, "events may be missing: %s", snapshot->why_lost);
}

/* Names come a little after a process is first seen, and without types a QP's number does. */
static void complete(const struct journal *journal, struct entry *entry)
{
	const struct qp *qp = registry_find_id(journal->registry, &entry->qp);
	const struct device *device = entry->scene.device ?: qp ? qp->device : NULL;
	struct qp_identity *identity = &entry->incident.qp;

	if (entry->scene.owner)
		entry->incident.owner = entry->scene.owner->identity;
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

void journal_close(struct journal *journal, struct snapshot *snapshot, uint64_t now_ns, bool last)
{
	uint64_t wall_ns = ns_of(snapshot->time);

	if (!journal->wanted)
		return;
	folds_close(&journal->folds, now_ns, last, tell_fold, journal);
	tell_losses(journal, snapshot, now_ns);
	if (journal->count)
		qsort(journal->entries, journal->count, sizeof(struct entry), compare_times);
	for (size_t i = 0; i < journal->count; i++) {
		struct entry *entry = &journal->entries[i];

		complete(journal, entry);
		entry->incident.time = timespec_of(wall_ns - now_ns + entry->scene.time_ns);
		snapshot_add_incident(snapshot, &entry->incident);
	}
	journal->count = 0;
	journal->closed_ns = now_ns;
}
