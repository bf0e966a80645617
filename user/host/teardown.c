// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "host/teardown.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/system.h"
#include "util/job.h"
#include "util/text.h"
#include "util/util.h"

#define MAX_INTERRUPTED_NS (1200 * NS_PER_MS)
#define POLL_NS (20 * NS_PER_MS)

struct search {
	struct teardown *teardown;
	uint32_t *programs; /* of the perf events that are held */
	size_t program_count;
};

static void hold(struct teardown *teardown, int fd)
{
	teardown->fds = must_grow(teardown->fds, teardown->count, sizeof(fd));
	teardown->fds[teardown->count++] = fd;
}

static void take_perf_event(struct search *search, int fd)
{
	__u32 size = 0, program, type;
	__u64 offset, address;

	if (bpf_task_fd_query(getpid(), fd, 0, NULL, &size, &program, &type, &offset, &address) ||
	    type == BPF_FD_TYPE_UPROBE || type == BPF_FD_TYPE_URETPROBE)
		return;
	search->programs = must_grow(search->programs, search->program_count, sizeof(program));
	search->programs[search->program_count++] = program;
	hold(search->teardown, fd);
}

static void take_link(struct search *search, int fd)
{
	struct bpf_link_info info = {};
	__u32 size = sizeof(info);
	bool is_hook;

	if (bpf_obj_get_info_by_fd(fd, &info, &size))
		return;
	is_hook = info.type == BPF_LINK_TYPE_TRACING || info.type == BPF_LINK_TYPE_RAW_TRACEPOINT;
	for (size_t i = 0; i < search->program_count; i++)
		is_hook |= search->programs[i] == info.prog_id;
	if (is_hook)
		hold(search->teardown, fd);
}

static void each_descriptor(struct search *search, const char *kind,
			    void (*take)(struct search *, int))
{
	DIR *directory = opendir("/proc/self/fd");

	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));) {
		char target[64] = "";

		if (readlinkat(dirfd(directory), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    text_after(target, "anon_inode:") && strstr(target, kind))
			take(search, (int)strtol(entry->d_name, NULL, 10));
	}
	closedir(directory);
}

struct teardown teardown_begin(void)
{
	struct teardown teardown = { .start_ns = clock_ns() };
	struct search search = { .teardown = &teardown };

	each_descriptor(&search, "perf_event", take_perf_event);
	each_descriptor(&search, "link", take_link);
	free(search.programs);
	for (size_t i = 0; i < teardown.count; i++)
		teardown.fds[i] = fcntl(teardown.fds[i], F_DUPFD_CLOEXEC, 0);
	return teardown;
}

/* Links go first, as they hold their perf events, and the latest first, as they are the data
 * path's. */
static void close_all(void *data)
{
	struct teardown *teardown = data;

	job_outlive_process();
	while (teardown->count)
		close(teardown->fds[--teardown->count]);
	free(teardown->fds);
}

void teardown_finish(struct teardown *teardown)
{
	static const struct job_kind kind = { JOB_OTHER, sizeof(*teardown), close_all, NULL };
	struct job *job = job_start(&kind, 0, teardown);

	if (!job)
		close_all(teardown);
	while (job && !job_await_until(job, clock_ns() + POLL_NS) &&
	       !(system_is_interrupted() && clock_ns() > teardown->start_ns + MAX_INTERRUPTED_NS))
		;
	job_release(job);
}
