// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/discovery/programs.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "btf.skel.h"
#include "collect/registry/update.h"
#include "host/bpf/object.h"
#include "host/bpf/types.h"
#include "host/system.h"
#include "nobtf.skel.h"
#include "util/text.h"
#include "util/util.h"

static int on_event(void *context, void *data, size_t size)
{
	struct control *control = context;
	const struct control_listener *listener = &control->listener;
	const struct kernel_update *update = data;

	if (update->kind == UPDATE_CGROUP && size >= sizeof(struct cgroup_update)) {
		const struct cgroup_update *place = data;

		owners_tell_cgroup(&control->registry->owners, &place->owner, &place->path);
	} else if (update->kind == UPDATE_RAW_EVENT && size >= sizeof(struct raw_event)) {
		if (listener->take_raw_event)
			listener->take_raw_event(listener->context, data);
	} else if (size >= sizeof(*update)) {
		struct qp *qp = update_from_event(control->registry, update, control->scanning);

		if (qp && update->kind != UPDATE_FOUND && listener->take_step)
			listener->take_step(listener->context, qp, update);
	}
	return --control->token_bucket ? 0 : -EAGAIN;
}

static const char *find_clash(const struct btf_bpf *has_btf)
{
	static const char *const modules[] = { "ib_core", "ib_uverbs", "mlx5_ib", "rdma_rxe" };
	const char *clash = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(modules) && !clash; i++)
		clash = types_find_module_clash(bpf_object__btf(has_btf->obj), modules[i]);
	if (clash)
		log_debug("struct %s has one layout in a module and another in the kernel", clash);
	return clash;
}

static int start_btf(struct control *control, bool by_kprobes)
{
	bool uverbs = system_module_has_types("ib_uverbs");
	bool mlx5 = system_module_has_types("mlx5_ib");
	struct btf_bpf *has_btf = btf_bpf__open();
	int err;

	if (!has_btf)
		return -errno;
	has_btf->rodata->mlx5_has_types = mlx5;
	has_btf->rodata->rxe_has_types = system_module_has_types("rdma_rxe");
	bpf_program__set_autoload(has_btf->progs.walk_file, uverbs);
	bpf_program__set_autoload(has_btf->progs.commit_object, uverbs && mlx5);
	if (by_kprobes)
		object_use_kprobes(has_btf->obj);
	err = find_clash(has_btf) ? -ENOTUNIQ :
				    object_start(has_btf->skeleton, control->registry->maps);
	if (err) {
		btf_bpf__destroy(has_btf);
		return err;
	}
	control->has_btf = has_btf;
	control->registry->by_kprobes = by_kprobes;
	control->registry->devx_sight = uverbs && mlx5 ? SEES_ALL_DEVX : SEES_NO_DEVX;
	return 0;
}

/* Returns why they are not running, or NULL. */
static const char *try_btf(struct control *control)
{
	int err;

	if (system_module_lacks_btf("ib_core"))
		return "the RDMA modules have no BTF";
	err = object_prefers_kprobes() ? -EAGAIN : start_btf(control, false);
	if (err && err != -ENOTUNIQ)
		err = start_btf(control, true);
	if (err == -ENOTUNIQ)
		return "the RDMA modules' BTF disagrees with the kernel's";
	return err ? "the programs for the RDMA modules' BTF do not start" : NULL;
}

#define ATTACH(name) object_attach(object->progs.name, &object->links.name)

/* It has had three names. */
static void hook_kernel_creation(struct nobtf_bpf *object)
{
	static const char *const names[] = { "ib_create_qp_kernel", "ib_create_named_qp",
					     "ib_create_qp" };

	for (size_t i = 0; i < ARRAY_SIZE(names) && !object->links.create_kernel_done; i++)
		object->links.create_kernel_done = bpf_program__attach_kprobe(
			object->progs.create_kernel_done, true, names[i]);
}

static int start_nobtf(struct control *control)
{
	struct nobtf_bpf *object = nobtf_bpf__open();
	bool sees_objects;
	int err;

	if (!object)
		return -errno;
	control->nobtf = object;
	err = object_load(object->skeleton, control->registry->maps);
	if (!err)
		err = ATTACH(thread_exit) ?: ATTACH(destroy_done) ?: ATTACH(destroy);
	if (!err)
		err = ATTACH(modify_user) ?: ATTACH(query);
	if (err)
		return err;
	/* These only add to what is known, and a kernel may lack their functions. */
	sees_objects = !ATTACH(commit_object);
	if (!ATTACH(create_user))
		err = ATTACH(create_user_done);
	hook_kernel_creation(object);
	ATTACH(query_done);
	ATTACH(query_device);
	if (!ATTACH(command) && sees_objects)
		control->registry->devx_sight = SEES_NEW_DEVX;
	return err;
}

static int start_programs(struct control *control)
{
	struct registry *registry = control->registry;

	registry->devx_sight = SEES_NO_DEVX;
	registry->why_no_btf = try_btf(control);
	registry->has_btf = !registry->why_no_btf;
	return registry->has_btf ? 0 : start_nobtf(control);
}

int control_start(struct control *control, struct registry *registry)
{
	int err;

	control->registry = registry;
	err = start_programs(control);
	if (err)
		return err;
	control->ring = ring_buffer__new(registry->maps->fds[MAP_EVENTS], on_event, control, NULL);
	return control->ring ? 0 : -errno;
}

static void stop_programs(struct control *control)
{
	btf_bpf__destroy(control->has_btf);
	nobtf_bpf__destroy(control->nobtf);
	control->has_btf = NULL;
	control->nobtf = NULL;
}

int control_restart(struct control *control)
{
	control->past_skips = control_skips(control);
	stop_programs(control);
	return start_programs(control);
}

void control_stop(struct control *control)
{
	ring_buffer__free(control->ring);
	stop_programs(control);
	*control = (struct control){};
}

int control_fd(const struct control *control)
{
	return ring_buffer__epoll_fd(control->ring);
}

void control_drain(struct control *control)
{
	if (!control->ring)
		return;
	/* More than the ring holds, but finite: endless churn must not starve the reports. */
	control->token_bucket = control->registry->maps->cells + 4096;
	ring_buffer__consume(control->ring);
}

/* A query that shows nothing is noticed where it is made, and each report checks the threads. */
static bool is_vital(const char *program)
{
	return !text_after(program, "query") && strcmp(program, "thread_exit") != 0;
}

static const struct bpf_object_skeleton *programs_of(const struct control *control)
{
	return control->has_btf ? control->has_btf->skeleton : control->nobtf->skeleton;
}

uint64_t control_skips(const struct control *control)
{
	return control->past_skips + object_misses(programs_of(control), is_vital);
}

uint64_t control_all_skips(const struct control *control)
{
	return control->ring ? object_misses(programs_of(control), NULL) : 0;
}

uint64_t control_lost(const struct control *control)
{
	volatile const __u64 *lost = control->registry->maps->state->lost;

	return lost[LOSS_DISCOVERY_MAP] + lost[LOSS_RING_BUFFER] + lost[LOSS_MISSED_RETURN];
}

int control_walk_files(struct control *control)
{
	ssize_t length;
	char nothing;
	int fd, err;

	if (!control->has_btf->links.walk_file)
		return -EOPNOTSUPP;
	fd = bpf_iter_create(bpf_link__fd(control->has_btf->links.walk_file));
	if (fd < 0)
		return fd;
	/* The program prints nothing, and the kernel pauses after each million files. */
	control->scanning = true;
	do {
		length = read(fd, &nothing, sizeof(nothing));
		err = length < 0 ? -errno : 0;
		control_drain(control);
	} while (length > 0 || err == -EAGAIN);
	control->scanning = false;
	close(fd);
	return err;
}

/* The program takes a stretch of the table each time that the device's resources are counted. */
int control_walk_table(struct control *control, const struct device *device)
{
	volatile __u64 *cursor = &control->has_btf->data->table_cursor;
	int err = 0;

	control_drain(control);
	control->scanning = true;
	for (*cursor = 0; !err && *cursor < QP_TABLE_END; control_drain(control)) {
		uint64_t before = *cursor;

		if (nldev_qp_count(control->registry->devices.nldev, device->info.index) == UNKNOWN)
			err = -ENODEV;
		else if (*cursor == before)
			err = -EBUSY;
	}
	*cursor = QP_TABLE_END;
	control->scanning = false;
	return err;
}

struct qp_peek control_take_peek(struct control *control)
{
	struct qp_peek peek = {};

	if (control->nobtf) {
		peek = control->nobtf->bss->peek;
		control->nobtf->bss->peek = (struct qp_peek){};
	}
	return peek;
}
