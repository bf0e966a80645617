// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/bpf/object.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "host/bpf/kernel_btf.h"
#include "host/system.h"
#include "util/text.h"
#include "util/util.h"

/* Calls of hooked functions that can be under way at once, with kprobes. */
#define MAX_HOOKED_CALLS 4096

/* A kprobe's bpf_link_info in Linux 6.7, which our headers predate. Older kernels leave zeros. */
#define EVENT_KPROBE 3
#define EVENT_KRETPROBE 4

struct kprobe_link_info {
	uint32_t type;
	uint32_t ids[3];
	uint32_t event;
	uint64_t place[3];
	uint64_t missed;
};

static __attribute__((format(printf, 2, 0))) int print_libbpf(enum libbpf_print_level level,
							      const char *format, va_list arguments)
{
	return log_verbose && level != LIBBPF_DEBUG ? vfprintf(stderr, format, arguments) : 0;
}

/* What loads share. One runs at a time, under the lock. */
static struct {
	pthread_mutex_t lock;
	struct kernel_btf btf;
	const struct hook_targets *targets; /* of the load under way; may be NULL */
	/* A file in memory, in which libbpf finds the kernel's types for that load. */
	int types_fd;
	char types_path[32];
} loader = { PTHREAD_MUTEX_INITIALIZER, .types_fd = -1 };

/* The programs whose targets are found here. */
static const struct {
	const char *start;
	enum bpf_attach_type type;
} sections[] = { { "fentry/", BPF_TRACE_FENTRY },
		 { "fexit/", BPF_TRACE_FEXIT },
		 { "iter/", BPF_TRACE_ITER } };

static bool has_own_handler(const struct bpf_program *program)
{
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		if (text_after(bpf_program__section_name(program), sections[i].start))
			return true;
	return false;
}

/* Names the function that a program hooks, in place of libbpf. */
static int find_target(struct bpf_program *program, struct bpf_prog_load_opts *options, long unused)
{
	const char *section = strchr(bpf_program__section_name(program), '/');
	const struct hook_targets *targets = loader.targets;
	char function[64];

	(void)unused;
	snprintf(function, sizeof(function), "%s%s",
		 options->expected_attach_type == BPF_TRACE_ITER ? "bpf_iter_" : "", section + 1);
	for (size_t i = 0; targets && i < ARRAY_SIZE(targets->of); i++)
		if (targets->of[i].program == program)
			string_copy(function, targets->of[i].function);
	options->attach_prog_fd = 0;
	return kernel_btf_find_function(&loader.btf, function, &options->attach_btf_id,
					&options->attach_btf_obj_fd);
}

static int attach_to_target(const struct bpf_program *program, long unused, struct bpf_link **link)
{
	(void)unused;
	*link = bpf_program__expected_attach_type(program) == BPF_TRACE_ITER ?
			bpf_program__attach_iter(program, NULL) :
			bpf_program__attach_trace(program);
	return *link ? 0 : -errno;
}

static void set_up_loader(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .prog_prepare_load_fn = find_target,
		    .prog_attach_fn = attach_to_target);

	for (size_t i = 0; i < ARRAY_SIZE(sections); i++)
		libbpf_register_prog_handler(sections[i].start, BPF_PROG_TYPE_TRACING,
					     sections[i].type, &handler);
	loader.types_fd = memfd_create("btf", MFD_CLOEXEC);
	snprintf(loader.types_path, sizeof(loader.types_path), "/proc/self/fd/%d", loader.types_fd);
}

void object_setup(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	libbpf_set_print(print_libbpf);
	pthread_once(&once, set_up_loader);
	/* On older kernels each probe of each process takes two descriptors. */
	system_allow_all_files();
}

const struct bpf_object_open_opts *object_options(void)
{
	static const struct bpf_object_open_opts options = { .sz = sizeof(options),
							     .btf_custom_path = loader.types_path };

	return loader.types_fd < 0 ? NULL : &options;
}

uint32_t object_find_in_kernel(int kind, const char *name)
{
	uint32_t id = 0;

	pthread_mutex_lock(&loader.lock);
	if (loader.btf.parts[0].btf || !kernel_btf_refresh(&loader.btf, NULL))
		id = raw_btf_find(loader.btf.parts[0].btf, kind, name);
	pthread_mutex_unlock(&loader.lock);
	return id;
}

void object_forget_btf(void)
{
	if (pthread_mutex_trylock(&loader.lock))
		return;
	kernel_btf_clear(&loader.btf);
	pthread_mutex_unlock(&loader.lock);
}

/* A hash map then takes memory only for the entries that it has, where that is safe. */
static void allocate_on_demand(struct bpf_map *map)
{
	bpf_map__set_map_flags(map, bpf_map__map_flags(map) | maps_on_demand(bpf_map__type(map)));
}

/* libbpf has raised the limit by now, if it was allowed to. */
const char *object_memlock_fix(int err)
{
	struct rlimit limit;

	if (err != -EPERM || !system_kernel_is_before(5, 11) || getrlimit(RLIMIT_MEMLOCK, &limit) ||
	    limit.rlim_cur == RLIM_INFINITY)
		return NULL;
	return "before Linux 5.11 BPF maps count as locked memory; run `ulimit -l unlimited`, or add CAP_SYS_RESOURCE";
}

bool object_prefers_kprobes(void)
{
	return !system_kernel_is_before(6, 7) && system_preempts();
}

static bool suits(enum hook_use use, enum hook_method discovery, enum hook_method method)
{
	if (use == HOOK_FOR_COMMANDS)
		return method == discovery || method == HOOK_NO_BTF;
	if (method == HOOK_MIXED)
		return use == HOOK_FOR_SOFT_DATA_PATH && object_prefers_kprobes();
	/* On a data path, fentry's lower cost is worth an occasional skipped run. */
	if (method == HOOK_FENTRY)
		return use != HOOK_FOR_DISCOVERY || !object_prefers_kprobes();
	return method == HOOK_KPROBES;
}

bool hook_next_method(enum hook_use use, enum hook_method discovery, enum hook_method *method)
{
	while (*method < HOOK_NO_BTF)
		if (suits(use, discovery, ++*method))
			return true;
	return false;
}

static void load_twin(struct bpf_object *object, const struct bpf_program *program,
		      const char *ending)
{
	struct bpf_program *twin;
	char name[64];

	snprintf(name, sizeof(name), "%s_%s", bpf_program__name(program), ending);
	twin = bpf_object__find_program_by_name(object, name);
	if (twin)
		bpf_program__set_autoload(twin, true);
}

void object_use_kprobes(struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		const char *section = bpf_program__section_name(program);

		if (bpf_program__autoload(program) &&
		    (strstr(section, "fentry/") || strstr(section, "fexit/"))) {
			bpf_program__set_autoload(program, false);
			load_twin(object, program, "in");
			load_twin(object, program, "out");
		}
	}
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "hook_calls"),
				 MAX_HOOKED_CALLS);
}

static int load_alone(struct bpf_object_skeleton *skeleton, const struct hook_targets *targets)
{
	int err;

	pthread_mutex_lock(&loader.lock);
	loader.targets = targets;
	err = kernel_btf_refresh(&loader.btf, targets ? targets->module : NULL);
	if (!err && loader.types_fd >= 0)
		err = kernel_btf_write(&loader.btf, bpf_object__btf(*skeleton->obj),
				       loader.types_fd);
	err = err ?: bpf_object__load_skeleton(skeleton);
	loader.targets = NULL;
	pthread_mutex_unlock(&loader.lock);
	return err;
}

/* libbpf has copied what it needs from the embedded ELF file, whose pages would stay resident. */
static void release_image(const struct bpf_object_skeleton *skeleton)
{
	size_t page = getpagesize(), before = -(uintptr_t)skeleton->data % page;

	if (skeleton->data_sz > before)
		madvise((char *)skeleton->data + before, (skeleton->data_sz - before) / page * page,
			MADV_DONTNEED);
}

int object_load_for(struct bpf_object_skeleton *skeleton, const struct maps *maps,
		    const struct hook_targets *targets)
{
	uint64_t start_ns = clock_ns();
	struct bpf_program *program;
	struct bpf_map *map;
	int err = 0;

	release_image(skeleton);
	bpf_object__for_each_map(map, *skeleton->obj) {
		int fd = maps_find(maps, bpf_map__name(map));

		if (fd < 0)
			allocate_on_demand(map);
		else if (!err)
			err = bpf_map__reuse_fd(map, fd);
	}
	/* libbpf reads no kernel BTF for a program that seems to hook another. See find_target().
	 */
	bpf_object__for_each_program(program, *skeleton->obj)
		if (has_own_handler(program))
			bpf_program__set_attach_target(program, INT32_MAX, NULL);
	err = err ?: load_alone(skeleton, targets);
	log_debug("%s %s in %llu ms", err ? "failed to load" : "loaded", skeleton->name,
		  (clock_ns() - start_ns) / NS_PER_MS);
	return err;
}

int object_load(struct bpf_object_skeleton *skeleton, const struct maps *maps)
{
	return object_load_for(skeleton, maps, NULL);
}

int object_start(struct bpf_object_skeleton *skeleton, const struct maps *maps)
{
	return object_load(skeleton, maps) ?: bpf_object__attach_skeleton(skeleton);
}

void object_run_on(const struct bpf_program *program, void *variable, void *items, size_t count,
		   size_t size)
{
	uint64_t argument = count;
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = &argument,
		    .ctx_size_in = sizeof(argument));

	memcpy(variable, items, count * size);
	if (!bpf_prog_test_run_opts(bpf_program__fd(program), &options))
		memcpy(items, variable, count * size);
}

int object_attach(const struct bpf_program *program, struct bpf_link **link)
{
	if (*link || !bpf_program__autoload(program))
		return 0;
	*link = bpf_program__attach(program);
	return *link ? 0 : -errno;
}

int hook_kprobe(const struct bpf_program *program, struct bpf_link **link, bool on_return,
		const char *const *functions)
{
	if (!bpf_program__autoload(program))
		return 0;
	for (; *functions && !*link; functions++)
		*link = bpf_program__attach_kprobe(program, on_return, *functions);
	return *link ? 0 : -errno;
}

static uint64_t program_misses(const struct bpf_program *program)
{
	struct bpf_prog_info info = {};
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
		return 0;
	return info.recursion_misses;
}

uint64_t object_link_misses(const struct bpf_link *link)
{
	struct kprobe_link_info info = {};
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(bpf_link__fd(link), &info, &size) ||
	    info.type != BPF_LINK_TYPE_PERF_EVENT)
		return 0;
	return info.event == EVENT_KPROBE || info.event == EVENT_KRETPROBE ? info.missed : 0;
}

uint64_t object_misses(const struct bpf_object_skeleton *skeleton,
		       bool (*counts)(const char *program))
{
	uint64_t misses = 0;

	for (int i = 0; i < skeleton->prog_cnt; i++) {
		const struct bpf_prog_skeleton *item = &skeleton->progs[i];

		if (bpf_program__autoload(*item->prog) && (!counts || counts(item->name)))
			misses += program_misses(*item->prog) +
				  (*item->link ? object_link_misses(*item->link) : 0);
	}
	return misses;
}
