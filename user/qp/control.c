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
#include "qp/update.h"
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

static int start_typed(struct control *control)
{
	bool uverbs = system_module_has_types("ib_uverbs");
	struct control_bpf *typed = control_bpf__open();
	int err;

	if (!typed)
		return -errno;
	control->registry->sees_devx = uverbs && system_module_has_types("mlx5_ib");
	bpf_program__set_autoload(typed->progs.walk_file, uverbs);
	bpf_program__set_autoload(typed->progs.commit_object, control->registry->sees_devx);
	err = object_start(typed->skeleton, control->registry->maps);
	if (err) {
		control->registry->sees_devx = false;
		control_bpf__destroy(typed);
	} else {
		control->typed = typed;
		control->registry->typed = true;
	}
	return err;
}

static int start_untyped(struct control *control)
{
	control->untyped = control_untyped_bpf__open();
	if (!control->untyped)
		return -errno;
	return object_start(control->untyped->skeleton, control->registry->maps);
}

int control_start(struct control *control, struct registry *registry)
{
	int err = 0;

	control->registry = registry;
	if (system_module_lacks_btf("ib_core"))
		log_debug("ib_core has no BTF");
	else if (start_typed(control))
		log_debug("the programs for ib_core's types did not start");
	if (!control->typed)
		err = start_untyped(control);
	if (err)
		return err;
	control->ring = ring_buffer__new(registry->maps->fds[MAP_EVENTS], on_event, control, NULL);
	return control->ring ? 0 : -errno;
}

void control_stop(struct control *control)
{
	ring_buffer__free(control->ring);
	control_bpf__destroy(control->typed);
	control_untyped_bpf__destroy(control->untyped);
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

uint64_t control_lost(const struct control *control)
{
	return control->registry->maps->state->lost_events +
	       object_misses(control->typed ? control->typed->obj : control->untyped->obj);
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
	do {
		length = read(fd, &nothing, sizeof(nothing));
		err = length < 0 ? -errno : 0;
		control_drain(control);
	} while (length > 0 || err == -EAGAIN);
	close(fd);
	return err;
}

struct qp_peek control_take_peek(struct control *control)
{
	struct qp_peek peek = {};

	if (control->untyped) {
		peek = control->untyped->bss->peek;
		control->untyped->bss->peek.address = 0;
	}
	return peek;
}
