// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/uprobe/ucx.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "collect/source/uprobe/ucx_usage.h"
#include "host/bpf/entries.h"
#include "host/bpf/object.h"
#include "host/elf_file.h"
#include "host/proc.h"
#include "ucx.skel.h"
#include "util/util.h"

#define PROBED_FUNCTIONS (UCX_WORKER_CREATE + 1)
/* Python's packages may each bring their own. */
#define MAX_LIBRARIES 4
/* A loader has mapped the library within this many looks, or it has failed to. */
#define PATIENCE 9

struct ucx {
	const struct processes *processes;
	struct owners *owners;
	struct ucx_bpf *object;
	bool has_begun; /* the baseline has been taken */
};

struct libraries {
	struct proc_code code[MAX_LIBRARIES];
	size_t count; /* which may be more */
};

static void add_library(const struct proc_code *code, const char *file_name, void *context)
{
	struct libraries *libraries = context;

	if (ucx_is_library(file_name) && libraries->count++ < MAX_LIBRARIES)
		libraries->code[libraries->count - 1] = *code;
}

static struct libraries find_libraries(pid_t thread)
{
	struct libraries libraries = {};

	proc_each_code(thread, add_library, &libraries);
	return libraries;
}

static bool add_if_user(pid_t pid, void *owners)
{
	if (find_libraries(proc_live_thread(pid)).count)
		owners_get_thread(owners, pid);
	return false;
}

int ucx_start(struct ucx **started, const struct processes *processes)
{
	struct registry *registry = processes->registry;
	struct ucx_bpf *object = ucx_bpf__open();
	int err = object ? object_start(object->skeleton, registry->maps) : -errno;

	if (err) {
		log_line("cannot watch for UCX being loaded: %s; -v says more, or leave --ucx out",
			 strerror(-err));
		ucx_bpf__destroy(object);
		return err;
	}
	*started = must_alloc(sizeof(**started));
	**started = (struct ucx){ processes, &registry->owners, object, false };
	/* With a filter, those that it matches are owners already. */
	if (!filter_names_processes(registry->filter))
		proc_each(add_if_user, &registry->owners);
	return 0;
}

void ucx_stop(struct ucx *ucx)
{
	ucx_bpf__destroy(ucx->object);
	free(ucx);
}

static int find_offsets(pid_t thread, const struct proc_code *code, uint64_t *offsets)
{
	char symbols[PROBED_FUNCTIONS][32] = { [UCX_WORKER_CREATE] = "ucp_worker_create" };
	const char *names[PROBED_FUNCTIONS];
	int fd = proc_open_code(thread, code), err;

	if (fd < 0)
		return fd;
	for (int i = 0; i < PROBED_FUNCTIONS; i++) {
		if (i < UCX_FUNCTIONS)
			snprintf(symbols[i], sizeof(symbols[i]), "ucp_%s_nbx", ucx_name(i));
		names[i] = symbols[i];
	}
	err = elf_file_find_exports(fd, names, PROBED_FUNCTIONS, offsets);
	close(fd);
	return err ?: offsets[UCX_TAG_SEND] ? 0 : -EOPNOTSUPP;
}

/* The worker's creation comes last, so that once it is seen, all that follows it is. */
static int cover_library(const struct ucx *ucx, struct process *process,
			 const struct proc_code *code, uint64_t *since_ns)
{
	struct provider_function functions[PROBED_FUNCTIONS];
	uint64_t offsets[PROBED_FUNCTIONS];
	int err = find_offsets(process->owner->thread, code, offsets);
	size_t count = 0;

	for (int i = 0; i < PROBED_FUNCTIONS && !err; i++)
		if (offsets[i])
			functions[count++] =
				(struct provider_function){ offsets[i] - code->offset + code->start,
							    ROLE_UCX + i, NEED_ALWAYS };
	return err   ?:
		       functions_attach(process->attached, ucx->processes->uprobes, functions,
					count, since_ns);
}

static int cover(const struct ucx *ucx, struct process *process, const struct libraries *libraries)
{
	struct ucx_usage *usage = process->ucx;
	int err = process_admit(ucx->processes, process);
	uint64_t before_ns = usage->since_ns;

	for (size_t i = 0; !err && !process->attached->account.off && i < libraries->count; i++) {
		uint64_t since_ns;

		err = i < MAX_LIBRARIES ?
			      cover_library(ucx, process, &libraries->code[i], &since_ns) :
			      -E2BIG;
		if (!err)
			usage->since_ns = MAX(usage->since_ns, since_ns);
	}
	if (before_ns && usage->since_ns != before_ns)
		usage->reasons |= REASON(ucx_late_start);
	return err;
}

static reason_set explain(int err)
{
	if (err == -EOPNOTSUPP)
		return REASON(ucx_too_old);
	return REASON(uprobe_failed);
}

static void drop(const struct ucx *ucx, struct process *process)
{
	uint32_t pid = process->owner->identity.pid;

	entries_remove(bpf_map__fd(ucx->object->maps.users), &pid);
	free(process->ucx);
	process->ucx = NULL;
}

static void examine(const struct ucx *ucx, struct process *process)
{
	struct libraries libraries = find_libraries(process->owner->thread);
	struct ucx_usage *usage = process->ucx;
	uint64_t before_ns = usage->since_ns;
	uint32_t pid = process->owner->identity.pid;
	int err = -ENOENT;

	usage->due_ns = 0;
	if (libraries.count) {
		entries_put(bpf_map__fd(ucx->object->maps.users), &pid, &pid, BPF_ANY);
		budget_lock(ucx->processes->budget);
		err = cover(ucx, process, &libraries);
		budget_unlock(ucx->processes->budget);
	}
	if (!process_is_running(process->owner))
		return;
	/* The kernel tells of a library before it is mapped, and it may be a second one. */
	if (usage->loaded && usage->retries < PATIENCE && (err || usage->since_ns == before_ns)) {
		usage->due_ns = process_back_off(&usage->retries);
	} else if (libraries.count) {
		log_debug("pid %u: probing UCX: %s", pid, strerror(-err));
		usage->failure = err ? explain(err) : 0;
	} else if (!usage->since_ns) {
		drop(ucx, process);
	}
}

static void take_news(const struct ucx *ucx, struct process *process)
{
	if (!process->ucx) {
		process->ucx = must_alloc(sizeof(*process->ucx));
		process->ucx->late = ucx->has_begun;
	}
	process->ucx->loaded |= process->ucx_was_loaded;
	process->ucx->due_ns = LONG_AGO;
	process->ucx->retries = 0;
	process->ucx_is_examined = true;
	process->ucx_was_loaded = false;
}

uint64_t ucx_poll(struct ucx *ucx)
{
	uint64_t next_ns = UINT64_MAX;
	struct owner *owner;

	LIST_FOREACH(owner, &ucx->owners->list, link) {
		struct process *process = process_of(ucx->processes, owner);

		if (!owner->selected || !owner_is_process(owner))
			continue;
		if (!process->ucx_is_examined)
			take_news(ucx, process);
		if (process->ucx && process->thread_changes != owner->thread_changes) {
			budget_lock(ucx->processes->budget);
			process_follow_thread(ucx->processes, process);
			budget_unlock(ucx->processes->budget);
		}
		if (process->ucx && process->ucx->due_ns && process->ucx->due_ns <= clock_ns())
			examine(ucx, process);
		if (process->ucx && process->ucx->due_ns)
			next_ns = MIN(next_ns, process->ucx->due_ns);
	}
	return next_ns == UINT64_MAX ? 0 : next_ns;
}

void ucx_collect(struct ucx *ucx)
{
	struct owner *owner;

	ucx->has_begun = true;
	LIST_FOREACH(owner, &ucx->owners->list, link) {
		struct process *process = process_of(ucx->processes, owner);

		if (process->ucx && process->attached && process->attached->account.was_off)
			process->ucx->reasons |= REASON(ucx_over_budget);
	}
}

void ucx_forget(const struct ucx *ucx, struct process *process)
{
	if (process->ucx)
		drop(ucx, process);
}
