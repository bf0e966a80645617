// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/attach.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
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
	struct links *links;
	bool has_started;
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
	struct uprobe_bpf *object = uprobe_bpf__open_opts(object_options());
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

static void destroy(struct uprobes *uprobes)
{
	uprobe_bpf__destroy(uprobes->multi);
	uprobe_bpf__destroy(uprobes->single);
	free(uprobes);
}

int uprobes_open(struct uprobes **opened, const struct maps *maps, bool counts_ucx, double share)
{
	struct uprobes *uprobes = must_alloc(sizeof(*uprobes));
	int err;

	uprobes->maps = maps;
	uprobes->counts_ucx = counts_ucx;
	uprobes->has_cookies = libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE,
						       BPF_FUNC_get_attach_cookie, NULL) != 0;
	err = load(uprobes, multi_works()) ?: links_open(&uprobes->links, share);
	if (err)
		destroy(uprobes);
	else
		*opened = uprobes;
	return err;
}

void uprobes_close(struct uprobes *uprobes)
{
	static struct uprobes *volatile left_to_jobs;

	/* A job that is examining a stalled process may yet set an address. */
	if (links_close(uprobes->links) && !jobs_running(JOB_PROCESS_MEMORY))
		destroy(uprobes);
	else
		left_to_jobs = uprobes;
	(void)left_to_jobs;
}

struct links *uprobes_links(const struct uprobes *uprobes)
{
	return uprobes->links;
}

/* uprobe_multi can be tied to the main thread only. */
static bool goes_together(const struct uprobes *uprobes, const struct uprobe_target *target)
{
	return uprobes->multi && target->thread == target->pid;
}

int uprobes_prepare(struct uprobes *uprobes, const struct uprobe_target *target)
{
	return goes_together(uprobes, target) || uprobes->single ? 0 : load(uprobes, false);
}

/* What one call of uprobes_attach() works with. */
struct attachment {
	const struct uprobes *uprobes;
	const struct uprobe_target *target;
	struct link_series *series;
	int fd;
};

static int attach_together(const struct attachment *attachment, struct multi_attributes *places,
			   bool on_return)
{
	const struct uprobe_bpf *object = attachment->uprobes->multi;
	int fd, err = links_await_turn(attachment->series, attachment->fd);

	if (err)
		return err;
	places->program = bpf_program__fd(on_return ? object->progs.leave : object->progs.enter);
	places->flags = on_return ? UPROBE_MULTI_RETURN : 0;
	places->pid = attachment->target->pid;
	fd = multi_attach(places);
	links_end_turn(attachment->series, NULL, fd);
	return MIN(fd, 0);
}

static int attach_singly(const struct attachment *attachment, const struct multi_attributes *places,
			 bool on_return)
{
	const struct uprobes *uprobes = attachment->uprobes;
	int err = 0;

	for (size_t i = 0; i < places->count && !err; i++) {
		LIBBPF_OPTS(bpf_uprobe_opts, options,
			    .bpf_cookie = uprobes->has_cookies ? places->cookies[i] : 0,
			    .retprobe = on_return);
		struct bpf_link *link;

		err = links_await_turn(attachment->series, attachment->fd);
		if (err)
			break;
		link = bpf_program__attach_uprobe_opts(
			on_return ? uprobes->single->progs.leave : uprobes->single->progs.enter,
			attachment->target->thread, places->path, places->offsets[i], &options);
		err = link ? 0 : -errno;
		links_end_turn(attachment->series, link, -1);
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

static int attach_side(const struct attachment *attachment, const struct uprobe_site *sites,
		       size_t count, bool on_return)
{
	uint64_t offsets[PROVIDER_MAX_FUNCTIONS], cookies[PROVIDER_MAX_FUNCTIONS];
	char path[32];
	struct multi_attributes places = { .path = path, .offsets = offsets, .cookies = cookies };

	/* Use the file that was checked, whatever the process has done with its mapping since. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", attachment->fd);
	for (size_t i = 0; i < count; i++) {
		if (on_return && sites[i].role != ROLE_POST_SEND && sites[i].role != ROLE_COMPLETE)
			continue;
		offsets[places.count] = sites[i].offset;
		cookies[places.count++] = cookie_of(attachment->target, sites[i].role);
	}
	if (!places.count)
		return 0;
	if (goes_together(attachment->uprobes, attachment->target))
		return attach_together(attachment, &places, on_return);
	return attach_singly(attachment, &places, on_return);
}

int uprobes_attach(const struct uprobes *uprobes, const struct uprobe_target *target,
		   struct link_series *series, int fd, const struct uprobe_site *sites,
		   size_t count)
{
	const struct attachment attachment = { uprobes, target, series, fd };
	/* Returns first, so that every call that is seen to enter is seen to leave. */
	int err = target->return_probes ? attach_side(&attachment, sites, count, true) : 0;

	return err ?: attach_side(&attachment, sites, count, false);
}

void uprobes_await(struct uprobes *uprobes, const struct uprobe_target *target, struct job *job)
{
	if (uprobes->has_started)
		job_await(job);
	else if (!links_await_job(uprobes->links, target->number, job))
		uprobes_end_start_up(uprobes);
}

void uprobes_end_start_up(struct uprobes *uprobes)
{
	uprobes->has_started = true;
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

void uprobes_detach(struct uprobes *uprobes, const struct uprobe_target *target, bool at_once)
{
	links_remove(uprobes->links, target->number, at_once);
	drop_batches(uprobes->multi, target->pid);
	drop_batches(uprobes->single, target->pid);
}

bool uprobes_are_detached(struct uprobes *uprobes, const struct uprobe_target *target)
{
	return !links_are_leaving(uprobes->links, target->number);
}
