// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/filter.h"

#include <strings.h>

#include "model/cgroup.h"
#include "util/util.h"

struct process {
	size_t file;
	int64_t pid;
	int64_t start;
};

static int compare_processes(const void *first, const void *second)
{
	const struct process *a = first, *b = second;

	return COMPARE(a->file, b->file) ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->start, b->start);
}

static bool is_named(const struct filter *filter, int64_t pid)
{
	for (size_t i = 0; i < filter->pid_count; i++)
		if (filter->pids[i] == pid)
			return true;
	return false;
}

/* Whether -p admits the process, as far as that can be told without its ancestors. */
static bool is_covered(const struct replay_filter *scope, int64_t pid)
{
	const struct filter *filter = scope->filter;

	return !filter->pid_count || is_named(filter, pid) ||
	       (filter->children && is_named(filter, scope->command));
}

static void take_origin(struct replay_filter *scope, const struct origin *origin)
{
	struct process like = { scope->file, origin->pid, origin->start };
	const struct filter *filter = scope->filter;
	bool covered = is_covered(scope, origin->pid);

	if (!filter->cgroup && (covered || !filter->children))
		return;
	scope->unknown +=
		(filter->cgroup && !origin->cgroup) ||
		(!covered && filter->children && !origin->ancestors[0] && origin->pid != 1);
	for (int i = 0; filter->children && i < MAX_ANCESTORS && origin->ancestors[i]; i++)
		covered |= is_named(filter, origin->ancestors[i]);
	if (covered && (!filter->cgroup ||
			(origin->cgroup && cgroup_is_under(origin->cgroup, filter->cgroup))))
		index_keep(&scope->admitted, &like, sizeof(like));
}

static bool passes_owner(const struct replay_filter *scope, const struct owner_identity *owner)
{
	struct process like = { scope->file, owner->pid, owner->start };
	struct filter rest = *scope->filter;

	if ((rest.cgroup || !is_covered(scope, owner->pid)) && !index_find(&scope->admitted, &like))
		return false;
	rest.cgroup = NULL;
	return filter_matches_owner(&rest, owner, NULL);
}

/* A row whose device or port is unknown may belong to any. */
static bool passes_port(const struct filter *filter, const char *device, int64_t port)
{
	return (!filter->device || !device[0] || !strcasecmp(filter->device, device)) &&
	       (!filter->port || port == UNKNOWN || port == filter->port);
}

static bool passes_row(const struct row *row, const void *context)
{
	struct replay_filter *scope = (struct replay_filter *)context;
	const struct filter *filter = scope->filter;
	bool passes = passes_owner(scope, &row->owner) &&
		      passes_port(filter, row->qp.device, row->qp.port);

	scope->has_matched |= passes && (!filter->device || row->qp.device[0]);
	return passes;
}

static bool passes_event(const struct replay_filter *scope, const struct rdma_event *event)
{
	bool concerns_all = event->owner.pid == UNKNOWN && !event->owner.comm[0];

	return (concerns_all || passes_owner(scope, &event->owner)) &&
	       passes_port(scope->filter, event->qp.device, event->qp.port);
}

void replay_filter_apply(struct replay_filter *scope, struct frame *frame, int64_t command)
{
	struct snapshot *snapshot = &frame->snapshot;
	size_t kept = 0;

	scope->admitted.compare = compare_processes;
	scope->file = frame->file;
	scope->command = command;
	for (size_t i = 0; i < snapshot->origin_count; i++)
		take_origin(scope, &snapshot->origins[i]);
	snapshot_filter(snapshot, passes_row, scope);
	for (size_t i = 0; i < snapshot->connection_count; i++) {
		struct connection *connection = &snapshot->connections[i];

		connection->is_left_out =
			!passes_owner(scope, &connection->owner) ||
			!passes_port(scope->filter, connection->qp.device, connection->qp.port);
		scope->has_matched |= !connection->is_left_out;
	}
	for (size_t i = 0; i < snapshot->port_count; i++)
		if (passes_port(scope->filter, snapshot->ports[i].device,
				snapshot->ports[i].number))
			snapshot->ports[kept++] = snapshot->ports[i];
		else
			port_free(&snapshot->ports[i]);
	snapshot->port_count = kept;
	if (scope->filter->device)
		gpu_list_clear(&snapshot->gpus);
	scope->has_matched |= kept && !filter_names_processes(scope->filter);
	if (frame->kind == FRAME_EVENT && !passes_event(scope, snapshot->events))
		snapshot_clear(snapshot);
}

void replay_filter_explain(const struct replay_filter *scope)
{
	if (scope->unknown)
		log_line(
			"%zu process%s ended before the ancestors or the cgroup could be read, and cannot match; choose with -p or --comm",
			scope->unknown, scope->unknown == 1 ? "" : "es");
	if (!scope->has_matched && (scope->filter->device || filter_names_processes(scope->filter)))
		log_line(
			"nothing that was recorded matches the filters; --all without them lists what there is");
}
