// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/attach.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/source/uprobe/provider.h"
#include "host/bpf/maps.h"
#include "host/bpf/object.h"
#include "uprobe.skel.h"
#include "util/util.h"

/*
 * Linux 6.6's uprobe_multi attaches and detaches many sites for the price of one. The headers and
 * the libbpf that we build with predate it.
 */
#define ATTACH_UPROBE_MULTI 48
#define UPROBE_MULTI_RETURN 1

/* Without cookies: a few dozen for each process. */
#define MAX_SITES 32768

struct multi_attributes {
	uint32_t program;
	uint32_t target;
	uint32_t attach_type;
	uint32_t link_flags;
	const char *path;
	const uint64_t *offsets;
	const uint64_t *semaphores;
	const uint64_t *cookies;
	uint32_t count;
	uint32_t flags;
	int32_t pid;
	uint32_t padding;
};

struct uprobes {
	const struct maps *maps;
	struct async_detach detacher;
	bool counts_ucx;
	bool has_cookies;
	/* A program is loaded for one means of attachment or the other. */
	struct uprobe_bpf *multi;
	struct uprobe_bpf *single;
};

static int multi_attach(struct multi_attributes *attributes)
{
	long fd;

	attributes->attach_type = ATTACH_UPROBE_MULTI;
	fd = syscall(SYS_bpf, BPF_LINK_CREATE, attributes, sizeof(*attributes));
	return fd < 0 ? -errno : (int)fd;
}

/* Its first releases matched one thread instead of a process; the fix also refuses pid -1. */
static bool multi_works(void)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual BSD/GPL", nothing,
				    ARRAY_SIZE(nothing), &options);
	uint64_t offset = 0;
	struct multi_attributes trial = { program, .path = "/", .offsets = &offset, .count = 1 };
	bool works;

	if (program < 0)
		return false;
	/* A kernel that knows the call gets as far as objecting to the directory. */
	works = multi_attach(&trial) == -EBADF;
	trial.pid = -1;
	works = works && multi_attach(&trial) == -EINVAL;
	close(program);
	return works;
}

static int load(struct uprobes *uprobes, bool multi)
{
	struct uprobe_bpf *object = uprobe_bpf__open();
	int err;

	if (!object)
		return -errno;
	if (multi) {
		bpf_program__set_expected_attach_type(object->progs.enter, ATTACH_UPROBE_MULTI);
		bpf_program__set_expected_attach_type(object->progs.leave, ATTACH_UPROBE_MULTI);
	}
	object->rodata->counts_ucx = uprobes->counts_ucx;
	object->rodata->has_cookies = uprobes->has_cookies;
	if (!uprobes->has_cookies)
		bpf_map__set_max_entries(object->maps.sites, MAX_SITES);
	err = object_load(object->skeleton, uprobes->maps);
	if (err)
		uprobe_bpf__destroy(object);
	else
		*(multi ? &uprobes->multi : &uprobes->single) = object;
	return err;
}

int uprobes_open(struct uprobes **opened, const struct maps *maps, bool counts_ucx)
{
	struct uprobes *uprobes = must_alloc(sizeof(*uprobes));
	int err;

	uprobes->maps = maps;
	uprobes->counts_ucx = counts_ucx;
	uprobes->has_cookies = libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE,
						       BPF_FUNC_get_attach_cookie, NULL) != 0;
	err = load(uprobes, multi_works());
	if (err) {
		free(uprobes);
		return err;
	}
	pthread_mutex_init(&uprobes->detacher.lock, NULL);
	*opened = uprobes;
	return 0;
}

void uprobes_close(struct uprobes *uprobes)
{
	async_detach_wait(&uprobes->detacher);
	pthread_mutex_destroy(&uprobes->detacher.lock);
	free(uprobes->detacher.queue);
	uprobe_bpf__destroy(uprobes->multi);
	uprobe_bpf__destroy(uprobes->single);
	free(uprobes);
}

static void keep(struct uprobe_target *target, struct attachment attachment)
{
	target->attachments =
		must_resize(target->attachments, target->count + 1, sizeof(attachment));
	target->attachments[target->count++] = attachment;
}

static int attach_together(struct uprobes *uprobes, struct uprobe_target *target,
			   struct multi_attributes *places, bool on_return)
{
	struct uprobe_bpf *object = uprobes->multi;
	int fd;

	places->program = bpf_program__fd(on_return ? object->progs.leave : object->progs.enter);
	places->flags = on_return ? UPROBE_MULTI_RETURN : 0;
	places->pid = target->pid;
	fd = multi_attach(places);
	if (fd < 0)
		return fd;
	keep(target, (struct attachment){ .fd = fd });
	return 0;
}

static int attach_singly(struct uprobes *uprobes, struct uprobe_target *target,
			 const struct multi_attributes *places, bool on_return)
{
	int err = uprobes->single ? 0 : load(uprobes, false);

	if (!uprobes->single)
		return err;
	for (size_t i = 0; i < places->count && !err; i++) {
		LIBBPF_OPTS(bpf_uprobe_opts, options,
			    .bpf_cookie = uprobes->has_cookies ? places->cookies[i] : 0,
			    .retprobe = on_return);
		struct bpf_link *link = bpf_program__attach_uprobe_opts(
			on_return ? uprobes->single->progs.leave : uprobes->single->progs.enter,
			target->thread, places->path, places->offsets[i], &options);

		if (link)
			keep(target, (struct attachment){ .link = link });
		else
			err = -errno;
	}
	return err;
}

static uint64_t cookie_of(const struct uprobe_target *target, unsigned int role)
{
	return (uint64_t)target->pid << COOKIE_PID_SHIFT | target->counter << COOKIE_COUNTER_SHIFT |
	       role | (target->return_probes ? 0 : COOKIE_NO_RETURN_PROBE);
}

bool uprobes_need_addresses(const struct uprobes *uprobes)
{
	return !uprobes->has_cookies;
}

int uprobes_set_address(struct uprobes *uprobes, const struct uprobe_target *target,
			uint64_t address, unsigned int role)
{
	struct site_key entry = { target->pid, address }, any_return = { target->pid, 0 };
	uint64_t cookie = cookie_of(target, role);
	int fd = bpf_map__fd(uprobes->single->maps.sites);

	return entries_put(fd, &any_return, &cookie, BPF_ANY) ?:
		       entries_put(fd, &entry, &cookie, BPF_ANY);
}

/* A walk of a map, for the keys of one process. */
struct pid_walk {
	uint32_t pid;
	int fd;
	bool found;
};

static void drop_site(void *context, const void *key, const void *cookie)
{
	const struct pid_walk *walk = context;

	(void)cookie;
	if (((const struct site_key *)key)->pid == walk->pid)
		entries_remove(walk->fd, key);
}

void uprobes_forget_addresses(struct uprobes *uprobes, const struct uprobe_target *target)
{
	struct pid_walk walk = { .pid = target->pid };

	if (uprobes->has_cookies)
		return;
	walk.fd = bpf_map__fd(uprobes->single->maps.sites);
	entries_each(walk.fd, sizeof(struct site_key), sizeof(uint64_t), drop_site, &walk);
}

static int attach_side(struct uprobes *uprobes, struct uprobe_target *target, const char *path,
		       const struct uprobe_site *sites, size_t count, bool on_return)
{
	uint64_t offsets[PROVIDER_MAX_FUNCTIONS], cookies[PROVIDER_MAX_FUNCTIONS];
	struct multi_attributes places = { .path = path, .offsets = offsets, .cookies = cookies };

	for (size_t i = 0; i < count; i++) {
		if (on_return && sites[i].role != ROLE_POST_SEND && sites[i].role != ROLE_COMPLETE)
			continue;
		offsets[places.count] = sites[i].offset;
		cookies[places.count++] = cookie_of(target, sites[i].role);
	}
	if (!places.count)
		return 0;
	/* uprobe_multi can be tied to the main thread only. */
	if (uprobes->multi && target->thread == target->pid)
		return attach_together(uprobes, target, &places, on_return);
	return attach_singly(uprobes, target, &places, on_return);
}

int uprobes_attach(struct uprobes *uprobes, struct uprobe_target *target, int fd,
		   const struct uprobe_site *sites, size_t count)
{
	char path[32];
	int err = 0;

	/* Use the file that was checked, whatever the process has done with its mapping since. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	/* Returns first, so that every call that is seen to enter is seen to leave. */
	if (target->return_probes)
		err = attach_side(uprobes, target, path, sites, count, true);
	return err ?: attach_side(uprobes, target, path, sites, count, false);
}

/* Some batches are kept for reuse, and a thread that dies inside a call leaves its own behind. */
static void drop_batches(const struct uprobe_bpf *object, uint32_t pid)
{
	int fd = object ? bpf_map__fd(object->maps.batches) : -1;
	struct batch_key key, next;
	uint32_t others = 0;
	bool more = fd >= 0 && !bpf_map_get_next_key(fd, NULL, &next);

	/* A key that vanishes restarts the walk, and live threads remove theirs all the time. */
	for (uint32_t i = 0; more && i < 2 * bpf_map__max_entries(object->maps.batches); i++) {
		key = next;
		more = !bpf_map_get_next_key(fd, &key, &next);
		if (key.pid == pid)
			entries_remove(fd, &key);
		else
			others++;
	}
	if (object)
		object->bss->kept_batches = others;
}

static void find_post(void *context, const void *key, const void *batch)
{
	struct pid_walk *walk = context;
	uint32_t live;

	memcpy(&live, (const char *)batch + BATCH_LIVE_OFFSET, sizeof(live));
	walk->found |= live && ((const struct batch_key *)key)->pid == walk->pid;
}

static bool has_live_batch(const struct uprobe_bpf *object, uint32_t pid)
{
	struct pid_walk walk = { .pid = pid };

	if (object)
		entries_each(bpf_map__fd(object->maps.batches), sizeof(struct batch_key),
			     bpf_map__value_size(object->maps.batches), find_post, &walk);
	return walk.found;
}

bool uprobes_are_in_post(const struct uprobes *uprobes, pid_t pid)
{
	return has_live_batch(uprobes->multi, pid) || has_live_batch(uprobes->single, pid);
}

void uprobes_detach(struct uprobes *uprobes, struct uprobe_target *target, bool wait)
{
	for (size_t i = 0; i < target->count; i++)
		async_detach_add(&uprobes->detacher, target->attachments[i]);
	if (wait)
		async_detach_wait(&uprobes->detacher);
	drop_batches(uprobes->multi, target->pid);
	drop_batches(uprobes->single, target->pid);
	free(target->attachments);
	target->attachments = NULL;
	target->count = 0;
}
