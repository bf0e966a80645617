// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The route for modules that have BTF. The programs describe each QP, and ask no firmware. */
#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "btf.skel.h"
#include "collect/discovery/route.h"
#include "host/bpf/object.h"
#include "host/system.h"

static int walk_files(const struct route *route)
{
	const struct btf_bpf *object = route->object;
	int fd = bpf_iter_create(bpf_link__fd(object->links.walk_file)), err;
	ssize_t length;
	char nothing;

	if (fd < 0)
		return fd;
	/* The program prints nothing, and pauses when the ring buffer is half full. */
	do {
		records_make_room(route->queue->records);
		length = read(fd, &nothing, sizeof(nothing));
		err = length < 0 ? -errno : 0;
	} while (length > 0 || err == -EAGAIN);
	close(fd);
	return err;
}

/* Each time the device's resources are counted, the program reports a part of its QP table. */
static int walk_table(const struct route *route, const struct device *device, uint64_t *cursor)
{
	volatile __u64 *shared = &((struct btf_bpf *)route->object)->data->table_cursor;
	uint64_t before = *cursor;
	int64_t count;

	*shared = before;
	count = nldev_qp_count(route->registry->devices.nldev, device->info.index);
	*cursor = *shared;
	*shared = QP_TABLE_END;
	if (count == UNKNOWN)
		return -ENODEV;
	if (*cursor == before)
		return -EBUSY;
	return *cursor < QP_TABLE_END ? SCAN_AGAIN : 0;
}

static const char *find_clash(const struct btf_bpf *object)
{
	static const char *const modules[] = { "ib_core", "ib_uverbs", "mlx5_ib", "rdma_rxe" };
	const char *clash = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(modules) && !clash; i++)
		clash = btf_find_module_clash(bpf_object__btf(object->obj), modules[i]);
	if (clash)
		log_debug("struct %s has one layout in a module and another in the kernel", clash);
	return clash;
}

static int start(struct route *route, enum hook_method method)
{
	bool uverbs = system_module_has_btf("ib_uverbs");
	struct btf_bpf *object = btf_bpf__open_opts(object_options());
	int err;

	if (!object)
		return -errno;
	object->rodata->mlx5_has_btf = system_module_has_btf("mlx5_ib");
	object->rodata->rxe_has_btf = system_module_has_btf("rdma_rxe");
	bpf_program__set_autoload(object->progs.walk_file, uverbs);
	if (method == HOOK_KPROBES)
		object_use_kprobes(object->obj);
	err = find_clash(object) ? -ENOTUNIQ :
				   object_start(object->skeleton, route->registry->maps);
	if (err) {
		btf_bpf__destroy(object);
		return err;
	}
	*route = (struct route){ route->registry,
				 route->queue,
				 object,
				 object->skeleton,
				 .walk_files = uverbs ? walk_files : NULL,
				 .walk_table = walk_table };
	route->registry->hooked_by = method;
	return 0;
}

const char *route_start_btf(struct route *route)
{
	enum hook_method method = HOOK_NONE;
	int err = -EAGAIN;

	if (system_module_lacks_btf("ib_core"))
		return "the RDMA modules have no BTF";
	while (err && err != -ENOTUNIQ && hook_next_method(HOOK_FOR_DISCOVERY, HOOK_NONE, &method))
		err = start(route, method);
	if (err == -ENOTUNIQ)
		return "the RDMA modules' BTF disagrees with the kernel's";
	return err ? "the programs for the RDMA modules' BTF do not start" : NULL;
}
