// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "qp/control.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "control.skel.h"
#include "control_untyped.skel.h"
#include "host/system.h"
#include "loader/object.h"
#include "loader/types.h"
#include "qp/update.h"
#include "util/text.h"
#include "util/util.h"

static int on_event(void *context, void *data, size_t size)
{
	struct control *control = context;
	const struct control_listener *listener = &control->listener;
	const struct event *event = data;

	if (event->kind == EVENT_CGROUP && size >= sizeof(struct cgroup_event)) {
		const struct cgroup_event *place = data;

		owners_tell_cgroup(&control->registry->owners, &place->owner, &place->path);
	} else if (event->kind == EVENT_NOTICE && size >= sizeof(struct notice)) {
		if (listener->take_notice)
			listener->take_notice(listener->context, data);
	} else if (size >= sizeof(*event)) {
		struct qp *qp = update_from_event(control->registry, event, control->scanning);

		if (qp && event->kind != EVENT_FOUND && listener->take_step)
			listener->take_step(listener->context, qp, event);
	}
	return --control->allowance ? 0 : -EAGAIN;
}

static const char *find_clash(const struct control_bpf *typed)
{
	static const char *const modules[] = { "ib_core", "ib_uverbs", "mlx5_ib", "rdma_rxe" };
	const char *clash = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(modules) && !clash; i++)
		clash = types_find_module_clash(bpf_object__btf(typed->obj), modules[i]);
	if (clash)
		log_debug("struct %s has one layout in a module and another in the kernel", clash);
	return clash;
}

static int start_typed(struct control *control, bool by_kprobes)
{
	bool uverbs = system_module_has_types("ib_uverbs");
	bool mlx5 = system_module_has_types("mlx5_ib");
	struct control_bpf *typed = control_bpf__open();
	int err;

	if (!typed)
		return -errno;
	typed->rodata->mlx5_has_types = mlx5;
	typed->rodata->rxe_has_types = system_module_has_types("rdma_rxe");
	bpf_program__set_autoload(typed->progs.walk_file, uverbs);
	bpf_program__set_autoload(typed->progs.commit_object, uverbs && mlx5);
	if (by_kprobes)
		object_use_kprobes(typed->obj);
	err = find_clash(typed) ? -ENOTUNIQ :
				  object_start(typed->skeleton, control->registry->maps);
	if (err) {
		control_bpf__destroy(typed);
		return err;
	}
	control->typed = typed;
	control->registry->by_kprobes = by_kprobes;
	control->registry->devx_sight = uverbs && mlx5 ? SEES_ALL_DEVX : SEES_NO_DEVX;
	return 0;
}

/* Returns why they are not running, or NULL. */
static const char *try_typed(struct control *control)
{
	int err;

	if (system_module_lacks_btf("ib_core"))
		return "the RDMA modules have no BTF";
	err = object_prefers_kprobes() ? -EAGAIN : start_typed(control, false);
	if (err && err != -ENOTUNIQ)
		err = start_typed(control, true);
	if (err == -ENOTUNIQ)
		return "the RDMA modules' BTF disagrees with the kernel's";
	return err ? "the programs for the RDMA modules' BTF do not start" : NULL;
}

#define ATTACH(name) object_attach(object->progs.name, &object->links.name)

/* It has had three names. */
static void hook_kernel_creation(struct control_untyped_bpf *object)
{
	static const char *const names[] = { "ib_create_qp_kernel", "ib_create_named_qp",
					     "ib_create_qp" };

	for (size_t i = 0; i < ARRAY_SIZE(names) && !object->links.create_kernel_done; i++)
		object->links.create_kernel_done = bpf_program__attach_kprobe(
			object->progs.create_kernel_done, true, names[i]);
}

static int start_untyped(struct control *control)
{
	struct control_untyped_bpf *object = control_untyped_bpf__open();
	bool sees_objects;
	int err;

	if (!object)
		return -errno;
	control->untyped = object;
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
	registry->why_untyped = try_typed(control);
	registry->typed = !registry->why_untyped;
	return registry->typed ? 0 : start_untyped(control);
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
	control_bpf__destroy(control->typed);
	control_untyped_bpf__destroy(control->untyped);
	control->typed = NULL;
	control->untyped = NULL;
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
	control->allowance = control->registry->maps->cells + 4096;
	ring_buffer__consume(control->ring);
}

/* A query that shows nothing is noticed where it is made, and each report checks the threads. */
static bool is_vital(const char *program)
{
	return !text_after(program, "query") && strcmp(program, "thread_exit") != 0;
}

static const struct bpf_object_skeleton *programs_of(const struct control *control)
{
	return control->typed ? control->typed->skeleton : control->untyped->skeleton;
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
	return control->registry->maps->state->lost_events;
}

int control_walk_files(struct control *control)
{
	ssize_t length;
	char nothing;
	int fd, err;

	if (!control->typed->links.walk_file)
		return -EOPNOTSUPP;
	fd = bpf_iter_create(bpf_link__fd(control->typed->links.walk_file));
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
	volatile __u64 *cursor = &control->typed->data->table_cursor;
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

	if (control->untyped) {
		peek = control->untyped->bss->peek;
		control->untyped->bss->peek = (struct qp_peek){};
	}
	return peek;
}
