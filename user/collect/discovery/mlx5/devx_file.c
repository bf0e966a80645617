// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A scan lists the file's objects, queries those whose queues are not known, and locates them.
 * Each object goes into the hooks' table before it is queried, so if it still exists then, the
 * hooks will see its end.
 */
#include "collect/discovery/mlx5/devx_file.h"

#include <errno.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "collect/discovery/mlx5/devx_locate.h"
#include "host/firmware.h"
#include "host/libmlx5.h"
#include "util/thread.h"
#include "util/util.h"

/* The pause after a listing, and after a search that left a queue unplaced. */
#define LISTING_REST_NS (20 * NS_PER_MS)
#define SEARCH_REST_NS (200 * NS_PER_MS)
/* Either is at least this multiple of the CPU time that was used. */
#define REST_FACTOR 20
/* The pause doubles with each failure, up to about a minute. Nobody waits for more than a few. */
#define MAX_DOUBLINGS 11
#define AWAITED_ATTEMPTS 4
/* Each costs a read of the process's memory. */
#define MAX_VERBS_CQS 256

static void drop_list(struct devx_file *file)
{
	free(file->list.entries);
	file->list = (struct devx_list){};
}

void devx_file_free(struct devx_file *file)
{
	drop_list(file);
	free(file);
}

static int places_fd(const struct devx_file *file)
{
	return file->route->registry->maps->fds[MAP_PLACES];
}

static struct kernel_update describe(const struct devx_file *file, enum update_kind kind,
				     uint64_t key, const struct devx_object *qp)
{
	return (struct kernel_update){
		.kind = kind,
		.has = HAS_IDENTITY | HAS_DEVX,
		.time_ns = clock_ns(),
		.binding = { .id.address = key, .type = qp->type, .user = true },
		.owner = file->process,
		.device = file->device->node,
		.driver = RDMA_DRIVER_MLX5,
		.qpn = qp->number,
		.handle = qp->handle,
		.file = qp->file,
		.mm = file->mm,
	};
}

static bool is_in_table(const struct devx_file *file, const struct devx_entry *entry)
{
	struct devx_object known;

	return !devx_object_find(file->programs, entry->key, &known) &&
	       known.serial == entry->object.serial;
}

/* The update's time comes before the check, so the report of the QP's end cannot overtake it. */
static void report_found(const struct devx_file *file, const struct devx_entry *qp)
{
	struct kernel_update update = describe(file, UPDATE_FOUND, qp->key, &qp->object);
	const struct maps *maps = file->route->registry->maps;
	struct mlx5_places places = qp->places, known;

	if (!is_in_table(file, qp))
		return;
	if (!entries_find(places_fd(file), &qp->key, &known) && known.is_devx) {
		places.ignored = known.ignored;
		places.is_connected |= known.is_connected;
	}
	if (!entries_put(places_fd(file), &qp->key, &places, BPF_ANY))
		update.queues = mlx5_summarise(&places);
	/* The hooks have bound it if they saw it created, even if their update was lost. */
	entries_find(maps->fds[MAP_QPS], &qp->key, &update.binding);
	if (is_in_table(file, qp))
		update_queue_add_described(file->route->queue, &update);
	else
		entries_remove(places_fd(file), &qp->key);
}

/* Enters an object into the hooks' table, or takes what that knows of it. */
static bool adopt(struct devx_file *file, struct devx_entry *entry)
{
	struct devx_object *object = &entry->object, known;
	bool is_known = !devx_object_find(file->programs, entry->key, &known) &&
			known.file == object->file && known.kind == object->kind &&
			known.number == object->number && !object->ibv_cq;

	if (is_known)
		*object = known;
	else
		object->serial = clock_ns();
	if (!is_known && devx_kind_is_qp(object->kind))
		object->type = object->kind == DEVX_DCT ? QP_TYPE_DCT : QP_TYPE_DRIVER;
	if (!is_known && devx_object_add(file->programs, entry->key, object))
		return false;
	if (!devx_kind_is_qp(object->kind))
		return true;
	if (is_known && !entries_find(places_fd(file), &entry->key, &entry->places) &&
	    registry_find_live(file->route->registry, qp_key_of_address(entry->key)))
		return true;
	if (!entry->places.is_devx)
		entry->places = (struct mlx5_places){ .mm = object->mm,
						      .qpn = object->number,
						      .type = object->type,
						      .is_devx = true,
						      .lacks_sq = object->kind == DEVX_QP,
						      .lacks_cqs = true };
	report_found(file, entry);
	return true;
}

/* A DEVX QP can name a verbs CQ, as those of UCX before 1.15 do. */
static int add_verbs_cqs(struct devx_file *file, const struct devx_prober *prober)
{
	struct uverbs_handles handles;
	int err = uverbs_list(&file->uverbs, UVERBS_OBJECT_CQ, &handles);
	struct devx_list *list = &file->list;

	for (size_t i = 0; !err && i < MIN(handles.count, MAX_VERBS_CQS); i++) {
		uint64_t key = devx_find_uobject(prober, file->uverbs.address, handles.items[i]);
		struct devx_object cq = { .file = file->uverbs.address,
					  .kind = DEVX_CQ,
					  .is_placed = true,
					  .mm = file->mm,
					  .ibv_cq = key ? devx_user_handle(prober, key) : 0 };
		struct cq_place place;
		int result = libmlx5_read_cq(file->owner->thread, cq.ibv_cq, &place, &cq.number);

		err = result == -EAGAIN ? result : 0;
		if (result)
			continue;
		cq.address = place.address;
		cq.dbrec = place.dbrec;
		cq.entry_size = place.entry_size;
		cq.length = (uint64_t)place.entries * place.entry_size;
		list->entries = must_resize(list->entries, list->count + 1, sizeof(*list->entries));
		list->entries[list->count++] = (struct devx_entry){ .key = key, .object = cq };
	}
	free(handles.items);
	return err;
}

static int read_list(struct devx_file *file, bool locates)
{
	struct uverbs_handles objects, umems = {};
	int err = uverbs_list(&file->uverbs, MLX5_IB_OBJECT_DEVX_OBJ, &objects) ?:
			  uverbs_list(&file->uverbs, MLX5_IB_OBJECT_DEVX_UMEM, &umems);
	const struct devx_prober *prober;

	if (!err && objects.count + umems.count) {
		prober = devx_get_prober(file->programs);
		err = prober ? devx_list_objects(&file->list, prober, file->uverbs.address,
						 file->mm, &objects, &umems) :
			       -EOPNOTSUPP;
		/* The QPs get their rows even while the process is stalled. */
		if (!err && locates && add_verbs_cqs(file, prober) == -EAGAIN)
			file->wants_listing = true;
	}
	free(objects.items);
	free(umems.items);
	return err;
}

static int list_objects(struct devx_file *file, bool locates)
{
	struct devx_list *list = &file->list;
	size_t kept = 0;
	int err;

	drop_list(file);
	file->wants_listing = file->is_located_once = false;
	err = read_list(file, locates);
	for (size_t i = 0; i < list->count && !err; i++) {
		struct devx_entry *entry = &list->entries[i];

		if (entry->object.kind != DEVX_ETHERNET && adopt(file, entry))
			list->entries[kept++] = *entry;
		else
			file->has_unlisted = true;
	}
	list->count = kept;
	return err;
}

/*
 * The descriptor cannot be borrowed if we may not trace the process, or if its main thread has
 * exited. Returns zero if nothing is missed by that.
 */
static int check_unlisted(struct devx_file *file, int err)
{
	const struct devx_prober *prober = devx_get_prober(file->programs);

	if (!prober || devx_may_have_queues(prober, file->uverbs.address))
		return err == -ESRCH ? -EBADF : err;
	return 0;
}

/* Reports the answer, or that the QP has gone. */
static int query(struct devx_file *file, uint64_t key, const struct devx_object *object,
		 struct devx_context *context)
{
	struct kernel_update update = describe(file, UPDATE_QUERIED, key, object);
	int err = uverbs_query(&file->uverbs, object, context);

	if (err == -ENOENT) {
		devx_object_remove(file->programs, key);
		entries_remove(places_fd(file), &key);
		update.kind = UPDATE_DESTROY;
	} else if (!err) {
		update.binding.type = context->type;
		update.state = context->state;
		devx_describe(&update, context,
			      HAS_STATE | HAS_PEER_QPN | HAS_PEER_ADDRESS | HAS_LIVE_PSNS |
				      HAS_RD_ATOMIC | HAS_DEST_RD_ATOMIC);
	}
	if (devx_kind_is_qp(object->kind) && (!err || err == -ENOENT))
		update_queue_add_described(file->route->queue, &update);
	return err;
}

void devx_file_query(struct devx_file *file, const struct qp *qp)
{
	struct kernel_update end =
		describe(file, UPDATE_DESTROY, qp->key.address,
			 &(struct devx_object){ .number = qp->identity.local.qpn });
	struct devx_context context;
	struct devx_object object;

	/* Either its end is in the ring buffer, where it comes first, or that update was lost. */
	if (devx_object_find(file->programs, qp->key.address, &object)) {
		end.time_ns = clock_ns();
		update_queue_add_described(file->route->queue, &end);
	} else if (object.file == file->uverbs.address && object.number == end.qpn) {
		query(file, qp->key.address, &object, &context);
	}
}

static bool needs_query(const struct devx_entry *entry, bool locates)
{
	return !entry->is_queried && devx_is_unplaced(entry) &&
	       (locates || entry->object.kind != DEVX_CQ);
}

/* Returns -EINPROGRESS to wait for the limit on firmware commands. */
static int query_objects(struct devx_file *file, bool locates, unsigned int reserve)
{
	struct devx_entry *end = file->list.entries + file->list.count;
	int result = 0;

	for (struct devx_entry *entry = file->list.entries; entry < end; entry++) {
		int err;

		if (devx_is_unplaced(entry) && !is_in_table(file, entry))
			entry->object.kind = DEVX_OTHER;
		if (!needs_query(entry, locates))
			continue;
		if (!firmware_take(COST_QP_QUERY, reserve))
			return -EINPROGRESS;
		err = query(file, entry->key, &entry->object, &entry->context);
		entry->is_queried = !err;
		file->failures = err ? file->failures : 0;
		if (!err && devx_kind_is_qp(entry->object.kind)) {
			entry->places.type = entry->object.type = entry->context.type;
			entry->places.is_connected = entry->context.state >= QP_STATE_RTR;
		}
		if (err == -ENOENT)
			entry->object.kind = DEVX_OTHER;
		else if (err == -EBUSY || err == -EIO)
			result = err;
		else if (err)
			return err;
	}
	return result;
}

static void say_how_dbrecs_are_found(const struct devx_file *file)
{
	for (size_t i = 0; i < file->list.count; i++) {
		const struct devx_entry *entry = &file->list.entries[i];

		if (entry->object.kind == DEVX_QP && entry->is_queried && entry->context.entries) {
			log_debug("pid %d: the firmware %s the doorbell record of DEVX QP %u",
				  file->uverbs.pid,
				  entry->context.dbrec.umem ? "names" : "does not name",
				  entry->object.number);
			return;
		}
	}
}

/* The list is kept while a QP has a queue that is not placed. A CQ matters only to its QPs. */
static void locate(struct devx_file *file)
{
	struct devx_entry *end = file->list.entries + file->list.count;
	bool is_complete = true;

	if (!file->is_located_once)
		say_how_dbrecs_are_found(file);
	devx_locate(&file->list, devx_get_prober(file->programs));
	for (struct devx_entry *entry = file->list.entries; entry < end; entry++) {
		if (entry->is_newly_placed && entry->object.kind != DEVX_CQ)
			report_found(file, entry);
		else if (entry->is_newly_placed && is_in_table(file, entry))
			devx_object_replace(file->programs, entry->key, &entry->object);
		entry->is_newly_placed = false;
		is_complete &= entry->object.kind == DEVX_CQ || !devx_is_unplaced(entry);
	}
	file->is_located_once = true;
	if (is_complete)
		drop_list(file);
}

bool devx_file_is_pending(const struct devx_file *file)
{
	return file->failures < AWAITED_ATTEMPTS &&
	       (file->wants_listing ||
		(file->list.count && (!file->is_located_once || file->failures)));
}

void devx_file_scan(struct devx_file *file, bool locates, unsigned int reserve)
{
	uint64_t cpu_ns = thread_cpu_ns(), rest_ns = LISTING_REST_NS;
	bool is_querying = file->list.count && !file->is_located_once && !file->failures;
	int err = file->wants_listing && !is_querying ? list_objects(file, locates) : 0;

	if (err && file->is_unexplored)
		err = check_unlisted(file, err);
	file->wants_listing |= err && err != -ESRCH;
	file->is_unexplored &= err || (file->wants_listing && is_querying);
	err = err ?: query_objects(file, locates, reserve);
	if (err == -EINPROGRESS) {
		file->next_ns = firmware_retry_ns();
		return;
	}
	/* One object that is busy does not hold up the others. */
	if (locates && file->list.count && (!err || err == -EBUSY || err == -EIO))
		locate(file);
	if (err == -ESRCH || (!locates && !err))
		drop_list(file);
	if (err && err != -ESRCH)
		log_debug("pid %d: its DEVX objects cannot all be read now: %s", file->uverbs.pid,
			  strerror(-err));
	file->failures = (err && err != -ESRCH) || (file->wants_listing && !is_querying) ?
				 file->failures + 1 :
				 0;
	if (file->failures)
		rest_ns <<= MIN(file->failures, MAX_DOUBLINGS);
	else if (file->list.count)
		rest_ns = SEARCH_REST_NS;
	file->next_ns = clock_ns() + MAX(rest_ns, REST_FACTOR * (thread_cpu_ns() - cpu_ns));
}
