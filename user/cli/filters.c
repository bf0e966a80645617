// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/filters.h"

#include <limits.h>
#include <string.h>

#include "cli/value.h"
#include "model/cgroup.h"
#include "util/text.h"

/* In switchdev mode a device has a port for each function. */
#define MAX_PORTS 65535

/* Blanks separate too, so that the output of pidof and pgrep can be passed as it is. */
int filters_parse_pids(struct filter *filter, char *list)
{
	size_t before = filter->pid_count;
	uint64_t pid;

	for (char *word; (word = strsep(&list, "," BLANKS));) {
		if (!word[0])
			continue;
		if (!value_number(word, INT_MAX, &pid))
			return usage_error("'%s' is not a pid; to choose by name, use --comm",
					   word);
		filter->pids = must_resize(filter->pids, filter->pid_count + 1, sizeof(pid_t));
		filter->pids[filter->pid_count++] = (pid_t)pid;
	}
	return filter->pid_count > before ? 0 : usage_error("-p is empty; give it a pid");
}

int filters_parse_device(struct filter *filter, char *text)
{
	char *separator = strpbrk(text, "/:");
	uint64_t port = 0;

	if (!text[0] || separator == text ||
	    (separator && !value_number(separator + 1, MAX_PORTS, &port)))
		return usage_error("'%s' is not DEVICE or DEVICE/PORT, such as mlx5_0/1", text);
	if (separator)
		*separator = '\0';
	filter->device = text;
	filter->port = port;
	return 0;
}

static int set_once(const char **part, const char *option, const char *text)
{
	if (*part)
		return usage_error("%s is given twice; it takes one, and --by tells many apart",
				   option);
	if (!text[0])
		return usage_error("%s is empty; see rdmasnoop -h", option);
	*part = text;
	return 0;
}

/* kubectl writes an id as containerd://ID, and Docker a name as /NAME. */
int filters_parse_container(struct filter *filter, char *text)
{
	char *scheme = strstr(text, "://");

	text = value_trim(scheme ? scheme + strlen("://") : text);
	return set_once(&filter->container, "--container", text + (text[0] == '/'));
}

int filters_parse_pod(struct filter *filter, char *text)
{
	char *slash = strchr(text = value_trim(text), '/');

	if (!slash)
		return set_once(&filter->pod, "--pod", text);
	if (slash == text || !slash[1] || strchr(slash + 1, '/'))
		return usage_error("'%s' is not POD or NAMESPACE/POD, such as team-a/trainer-0",
				   text);
	*slash = '\0';
	filter->namespace = text;
	return set_once(&filter->pod, "--pod", slash + 1);
}

int filters_parse_job(struct filter *filter, char *text)
{
	char *step = value_trim(text), *job = strsep(&step, ".");
	uint64_t number = 0;

	if (strpbrk(job, "_+"))
		return usage_error(
			"'%s' is part of an array or a heterogeneous job; give its own number, which `squeue -o %%A` shows",
			job);
	if (!value_number(job, UINT32_MAX, &number) && !cgroup_job_is_sluid(job))
		return usage_error("'%s' is not a Slurm job's id, such as 42, 42.0 or 42.batch",
				   job);
	if (step && !step[0])
		return usage_error("--job has no step after its dot; try 42, 42.0 or 42.batch");
	filter->job_number = number;
	filter->step = step;
	return set_once(&filter->job, "--job", job);
}

int filters_parse_cgroup(struct filter *filter, char *text)
{
	/* As /proc/PID/cgroup has it. */
	text = value_trim(text);
	return set_once(&filter->cgroup, "--cgroup", text_after(text, "0::") ?: text);
}
