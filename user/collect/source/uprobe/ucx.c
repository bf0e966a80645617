// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Under --ucx: finds UCX in processes, and keeps uprobes on its functions. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "collect/source/uprobe/process.h"
#include "host/bpf/maps.h"
#include "host/bpf/object.h"
#include "host/elf_file.h"
#include "host/proc.h"
#include "ucx.skel.h"
#include "util/thread.h"
#include "util/util.h"

#define ATTACHED_FUNCTIONS (UCX_WORKER_CREATE + 1)
/* Python's packages may each bring their own. */
#define MAX_LIBRARIES 4
/* A loader has mapped the library within this many retries, or it has failed to. */
#define MAX_RETRIES 9

struct libraries {
	pid_t thread;
	struct proc_code code[MAX_LIBRARIES];
	size_t count; /* which may be more */
};

static void list_libraries(void *data)
{
	struct libraries *libraries = data;
	struct proc_maps maps = { .file = proc_open(libraries->thread, "maps") };

	while (proc_maps_next(&maps))
		if (maps.is_code && ucx_is_library(basename(maps.path)) &&
		    libraries->count++ < MAX_LIBRARIES)
			libraries->code[libraries->count - 1] = maps.range;
	proc_maps_close(&maps);
}

static int find_libraries(struct libraries *libraries, pid_t thread)
{
	static const struct job_kind kind = { JOB_PROCESS_MEMORY, sizeof(*libraries),
					      list_libraries, NULL };

	*libraries = (struct libraries){ .thread = thread };
	return job_call(&kind, thread, libraries);
}

/* One that is stalled is examined when it goes on. */
static bool add_if_user(pid_t pid, void *owners)
{
	struct libraries libraries;

	if (find_libraries(&libraries, proc_live_thread(pid)) || libraries.count)
		owners_get_thread(owners, pid);
	return false;
}

int ucx_start(struct processes *processes)
{
	struct registry *registry = processes->registry;
	struct ucx_bpf *object = ucx_bpf__open_opts(object_options());
	int err = object ? object_start(object->skeleton, registry->maps) : -errno;

	if (err) {
		log_line("cannot hook the loading of UCX: %s; -v says more, or leave --ucx out",
			 strerror(-err));
		ucx_bpf__destroy(object);
		return err;
	}
	processes->ucx = object;
	/* With a filter, those that it matches are owners already. */
	if (!filter_names_processes(registry->filter))
		proc_each(add_if_user, &registry->owners);
	return 0;
}

void ucx_stop(struct processes *processes)
{
	ucx_bpf__destroy(processes->ucx);
}

struct exports {
	pid_t thread;
	struct proc_code code;
	uint64_t offsets[ATTACHED_FUNCTIONS];
	int err;
};

static int read_offsets(pid_t thread, const struct proc_code *code, uint64_t *offsets)
{
	char symbols[ATTACHED_FUNCTIONS][32] = { [UCX_WORKER_CREATE] = "ucp_worker_create" };
	const char *names[ATTACHED_FUNCTIONS];
	int fd = proc_open_code(thread, code), err;

	if (fd < 0)
		return fd;
	for (int i = 0; i < ATTACHED_FUNCTIONS; i++) {
		if (i < UCX_FUNCTIONS)
			snprintf(symbols[i], sizeof(symbols[i]), "ucp_%s_nbx", ucx_name(i));
		names[i] = symbols[i];
	}
	err = elf_file_find_exports(fd, names, ATTACHED_FUNCTIONS, offsets);
	close(fd);
	return err ?: offsets[UCX_TAG_SEND] ? 0 : -EOPNOTSUPP;
}

static void read_exports(void *data)
{
	struct exports *exports = data;

	exports->err = read_offsets(exports->thread, &exports->code, exports->offsets);
}

/* The worker's creation comes last, so that once it is seen, all that follows it is. */
static int attach_library(const struct processes *processes, struct process *process,
			  const struct proc_code *code, uint64_t *since_ns)
{
	static const struct job_kind kind = { JOB_PROCESS_MEMORY, sizeof(struct exports),
					      read_exports, NULL };
	struct provider_function functions[ATTACHED_FUNCTIONS];
	struct exports exports = { .thread = process->owner->thread, .code = *code };
	const uint64_t *offsets = exports.offsets;
	int err = job_call(&kind, exports.thread, &exports) ?: exports.err;
	size_t count = 0;

	for (int i = 0; i < ATTACHED_FUNCTIONS && !err; i++)
		if (offsets[i])
			functions[count++] =
				(struct provider_function){ offsets[i] - code->offset + code->start,
							    ROLE_UCX + i, NEED_ALWAYS };
	if (err)
		return err;
	return functions_attach(process->attached, processes->uprobes, functions, count, since_ns);
}

static int attach_libraries(struct processes *processes, struct process *process,
			    const struct libraries *libraries)
{
	struct ucx_usage *usage = process->ucx;
	int err = process_admit(processes, process);
	uint64_t before_ns = usage->since_ns;

	for (size_t i = 0; !err && !process->attached->budget.off && i < libraries->count; i++) {
		uint64_t since_ns;

		err = i < MAX_LIBRARIES ?
			      attach_library(processes, process, &libraries->code[i], &since_ns) :
			      -E2BIG;
		if (!err)
			usage->since_ns = MAX(usage->since_ns, since_ns);
	}
	if (before_ns && usage->since_ns != before_ns)
		usage->reasons |= REASON(ucx_late_start);
	return err;
}

void ucx_forget(const struct processes *processes, struct process *process)
{
	uint32_t pid = process->owner->identity.pid;

	entries_remove(bpf_map__fd(processes->ucx->maps.users), &pid);
	free(process->ucx);
	process->ucx = NULL;
}

static void examine(struct processes *processes, struct process *process)
{
	struct ucx_usage *usage = process->ucx;
	uint64_t before_ns = usage->since_ns;
	uint32_t pid = process->owner->identity.pid;
	struct libraries libraries;
	int err = find_libraries(&libraries, process->owner->thread) ?: -ENOENT;

	usage->due_ns = 0;
	if (libraries.count) {
		entries_put(bpf_map__fd(processes->ucx->maps.users), &pid, &pid, BPF_ANY);
		thread_lock(&processes->budget.thread);
		err = attach_libraries(processes, process, &libraries);
		thread_unlock(&processes->budget.thread);
	}
	if (!process_is_running(process->owner))
		return;
	usage->failure &= ~REASON(uprobes_delayed);
	if (process_must_wait(err)) {
		usage->failure |= process_delay(processes, process, err);
		usage->due_ns = clock_ns() + PROCESS_RETRY_NS;
		return;
	}
	/* The kernel reports a library before it is mapped, and it may be a second one. */
	if (usage->loaded && usage->retries < MAX_RETRIES &&
	    (err || usage->since_ns == before_ns)) {
		usage->due_ns = process_back_off(&usage->retries);
	} else if (libraries.count) {
		log_debug("pid %u: attaching to UCX: %s", pid, strerror(-err));
		usage->failure = err == -EOPNOTSUPP ? REASON(ucx_too_old) :
				 err		    ? REASON(uprobe_failed) :
						      0;
	} else if (!usage->since_ns) {
		ucx_forget(processes, process);
	}
}

static void schedule(const struct processes *processes, struct process *process)
{
	if (!process->ucx) {
		process->ucx = must_alloc(sizeof(*process->ucx));
		process->ucx->late = processes->has_baseline;
	}
	process->ucx->loaded |= process->ucx_was_loaded;
	process->ucx->due_ns = LONG_AGO;
	process->ucx->retries = 0;
	process->ucx_is_examined = true;
	process->ucx_was_loaded = false;
}

uint64_t ucx_poll(struct processes *processes)
{
	uint64_t next_ns = UINT64_MAX;
	struct owner *owner;

	LIST_FOREACH(owner, &processes->registry->owners.list, link) {
		struct process *process = process_of(processes, owner);

		if (!owner->selected || !owner_is_process(owner))
			continue;
		if (!process->ucx_is_examined)
			schedule(processes, process);
		if (process->ucx && process->thread_changes != owner->thread_changes) {
			thread_lock(&processes->budget.thread);
			process_follow_thread(processes, process);
			thread_unlock(&processes->budget.thread);
		}
		if (process->ucx && process->ucx->due_ns && process->ucx->due_ns <= clock_ns())
			examine(processes, process);
		if (process->ucx && process->ucx->due_ns)
			next_ns = MIN(next_ns, process->ucx->due_ns);
	}
	return next_ns == UINT64_MAX ? 0 : next_ns;
}

void ucx_collect(struct processes *processes)
{
	struct owner *owner;

	processes->has_baseline = true;
	LIST_FOREACH(owner, &processes->registry->owners.list, link) {
		struct process *process = process_of(processes, owner);

		if (process->ucx && process->attached && process->attached->budget.was_off)
			process->ucx->reasons |= REASON(ucx_over_budget);
	}
}
