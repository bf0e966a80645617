// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/value.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/option_table.h"
#include "model/job_id.h"
#include "util/text.h"

#define BLANKS " \t\r\n"
#define MAX_SECONDS 1e9
#define MIN_PERCENT 0.01
/* In switchdev mode a device has a port for each function. */
#define MAX_PORTS 65535

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, BLANKS);
}

bool value_number(const char *text, uint64_t max, uint64_t *number)
{
	char *end;

	text += strspn(text, BLANKS);
	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return !errno && !end[strspn(end, BLANKS)] && *number >= 1 && *number <= max;
}

int value_seconds(const char *what, char *text, double min, uint64_t *ns)
{
	static const struct {
		const char *suffix;
		double seconds;
	} units[] = { { "", 1 }, { "s", 1 }, { "ms", 0.001 }, { "m", 60 }, { "h", 3600 } };
	char *suffix;
	double number = strtod(trim(text), &suffix);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double seconds = number * units[i].seconds;

		if (!strcasecmp(suffix, units[i].suffix) && seconds >= min &&
		    seconds <= MAX_SECONDS) {
			*ns = (uint64_t)(seconds * NS_PER_SECOND + 0.5);
			return 0;
		}
	}
	return usage_error("%s '%s' is not a number of seconds from %g up, such as 2 or 0.5", what,
			   text, min);
}

const char *value_keywords(char text[KEYWORDS_SIZE], const struct option_spec *option,
			   enum command command)
{
	text[0] = '\0';
	for (size_t i = 0; option->keywords[i]; i++)
		if (option_has_keyword(option, i, command))
			text_append(text, KEYWORDS_SIZE, "%s%s", text[0] ? ", " : "",
				    option->keywords[i]);
	return text;
}

/* Returns its index. Letter case does not matter, and _ may stand for -. */
static int find_keyword(const struct value *value, const char *word)
{
	const struct option_spec *option = value->option;
	char name[32], choices[KEYWORDS_SIZE];

	string_copy(name, word);
	for (char *at = name; (at = strchr(at, '_'));)
		*at = '-';
	for (int i = 0; option->keywords[i]; i++)
		if (!strcasecmp(name, option->keywords[i]))
			return i;
	return usage_error("--%s cannot be '%s'; choose from %s", option->name, word,
			   value_keywords(choices, option, value->options->command));
}

static int set_text(const struct value *value, const char *text)
{
	const struct option_spec *option = value->option;

	*(const char **)value->member = text;
	if (!text[0])
		return usage_error("--%s is empty; write --%s %s", option->name, option->name,
				   option->value_name);
	return 0;
}

static int set_text_once(const struct value *value, const char *text)
{
	if (*(const char **)value->member)
		return usage_error("--%s is given twice; it takes one, and --by tells many apart",
				   value->option->name);
	return set_text(value, text);
}

int parse_switch(const struct value *value)
{
	*(bool *)value->member = true;
	return 0;
}

int parse_text(const struct value *value)
{
	return set_text(value, value->text);
}

int parse_number(const struct value *value)
{
	uint64_t number;

	if (!value_number(value->text, value->option->max, &number))
		return usage_error("--%s '%s' is not a number from 1 to %u", value->option->name,
				   value->text, value->option->max);
	*(uint32_t *)value->member = number;
	return 0;
}

int parse_seconds(const struct value *value)
{
	char name[32];

	snprintf(name, sizeof(name), "--%s", value->option->name);
	return value_seconds(name, value->text, MIN_SECONDS, value->member);
}

int parse_keyword(const struct value *value)
{
	int index = find_keyword(value, value->text);

	if (index < 0)
		return index;
	*(unsigned int *)value->member = index;
	return 0;
}

/* Blanks separate too, so that the output of pidof and pgrep can be passed as it is. */
int parse_pids(const struct value *value)
{
	struct filter *filter = &value->options->trace.filter;
	size_t before = filter->pid_count;
	uint64_t pid;

	for (char *list = value->text, *word; (word = strsep(&list, "," BLANKS));) {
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

int parse_device(const struct value *value)
{
	char *text = value->text, *separator = strpbrk(text, "/:");
	uint64_t port = 0;

	if (!text[0] || separator == text ||
	    (separator && !value_number(separator + 1, MAX_PORTS, &port)))
		return usage_error("'%s' is not DEVICE or DEVICE/PORT, such as mlx5_0/1", text);
	if (separator)
		*separator = '\0';
	value->options->trace.filter.port = port;
	return set_text(value, text);
}

/* kubectl writes an id as containerd://ID, and Docker a name as /NAME. */
int parse_container(const struct value *value)
{
	char *scheme = strstr(value->text, "://");
	char *text = trim(scheme ? scheme + strlen("://") : value->text);

	return set_text_once(value, text + (text[0] == '/'));
}

int parse_pod(const struct value *value)
{
	char *text = trim(value->text), *slash = strchr(text, '/');

	if (!slash)
		return set_text_once(value, text);
	if (slash == text || !slash[1] || strchr(slash + 1, '/'))
		return usage_error("'%s' is not POD or NAMESPACE/POD, such as team-a/trainer-0",
				   text);
	*slash = '\0';
	value->options->trace.filter.namespace = text;
	return set_text_once(value, slash + 1);
}

/* Nomad's jobs may have any name, so only what starts with a number is checked. */
static int check_job(const char *job)
{
	const char *rest = job + strspn(job, TEXT_DIGITS);
	char head[TAG_SIZE];
	struct numbered_id id;

	snprintf(head, sizeof(head), "%.*s", (int)strcspn(job, "."), job);
	if (text_ends_with(job, "."))
		return usage_error("--job has no step after its dot; try 42, 42.0 or 42.batch");
	if (rest > job && (rest[0] == '_' || rest[0] == '+') && isdigit((unsigned char)rest[1]))
		return usage_error(
			"'%s' is part of a Slurm array or heterogeneous job; give its own number, which `squeue -o %%A` shows",
			head);
	if (rest > job && rest[0] == '[' && !job_id_parse(head, &id))
		return usage_error(
			"'%s' is not one job of an array, such as 123[4]; 123 matches them all",
			job);
	if (rest > job && (rest[0] == ',' || rest[0] == ' '))
		return usage_error(
			"'%s' is several jobs; --job takes one, and --by tells many apart", job);
	return 0;
}

int parse_job(const struct value *value)
{
	static const char *const schedulers[] = {
		SCHEDULER_SLURM, SCHEDULER_PBS,	 SCHEDULER_TORQUE,
		SCHEDULER_LSF,	 SCHEDULER_FLUX, SCHEDULER_NOMAD
	};
	struct filter *filter = &value->options->trace.filter;
	char *job = trim(value->text);
	size_t length = strcspn(job, ":.");

	if (job[length] != ':')
		return check_job(job) ?: set_text_once(value, job);
	job[length] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(schedulers); i++)
		if (!strcasecmp(job, schedulers[i]))
			filter->scheduler = schedulers[i];
	if (!filter->scheduler)
		return usage_error(
			"'%s' is not a scheduler; write slurm, pbs, torque, lsf, flux or nomad before the colon",
			job);
	job += length + 1;
	if (!strcmp(filter->scheduler, SCHEDULER_NOMAD))
		return set_text_once(value, job);
	return check_job(job) ?: set_text_once(value, job);
}

/* The path may have been copied from /proc/PID/cgroup with its prefix. */
int parse_cgroup(const struct value *value)
{
	char *text = trim(value->text);

	return set_text_once(value, text_after(text, "0::") ?: text);
}

int parse_state(const struct value *value)
{
	int index = find_keyword(value, value->text);

	return index < 0 ? index : set_text(value, value->option->keywords[index]);
}

int parse_keys(const struct value *value)
{
	struct grouping *by = value->member;

	for (char *list = value->text, *word; (word = strsep(&list, ","));) {
		int key = find_keyword(value, trim(word));

		if (key < 0)
			return key;
		if (!grouping_has(by, key))
			by->keys[by->count++] = key;
	}
	return 0;
}

int parse_column(const struct value *value)
{
	int column = column_find(value->text);
	char choices[KEYWORDS_SIZE];

	if (column < 0)
		return usage_error(
			"cannot sort by '%s'; choose from %s, or a heading of --view control or stalls",
			value->text,
			value_keywords(choices, value->option, value->options->command));
	value->options->sort = column;
	return 0;
}

int parse_counters(const struct value *value)
{
	struct port_settings *ports = &value->options->trace.ports;

	for (char *list = value->text, *word; (word = strsep(&list, ","));) {
		/* It may have been typed as a path in sysfs. */
		word = basename(trim(word));
		if (!word[0])
			return usage_error(
				"--counter is empty; give it a name, such as port_xmit_wait");
		if (ports->chosen_count == MAX_CHOSEN_COUNTERS)
			return usage_error(
				"--counter takes %d names at most; `ports -j` has all of sysfs's",
				MAX_CHOSEN_COUNTERS);
		ports->chosen[ports->chosen_count++] = word;
	}
	return 0;
}

/* An option that is set to false counts as not given, so every command takes it. */
int parse_truth(const struct value *value)
{
	static const char *const names[] = { "false", "true", "no", "yes", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcasecmp(value->text, names[i]) != 0)
			continue;
		*(bool *)value->member = i % 2;
		if (i % 2 == 0)
			value->options->given &= ~option_bit(value->option);
		return 0;
	}
	return usage_error("--%s is '%s'; give it true or false", value->option->name, value->text);
}

/* HOST:PORT, [IPV6]:PORT, :PORT for every address, or a host or a port alone. */
int parse_listen(const struct value *value)
{
	struct listen_address *listen = value->member;
	char *host = trim(value->text), *port, *end;
	uint64_t number = 0;

	host = (char *)text_after(host, "http://") ?: host;
	host[strcspn(host, "/")] = '\0';
	end = host[0] == '[' ? strchr(host, ']') : NULL;
	port = strchr(end ?: host, ':');
	if (!port && value_number(host, UINT16_MAX, &number)) {
		listen->port = number;
		return 0;
	}
	if (port ? !value_number(port + 1, UINT16_MAX, &number) : !host[strspn(host, TEXT_DIGITS)])
		return usage_error(
			"--listen '%s' is not HOST:PORT with a port from 1 to 65535, such as 127.0.0.1:9877, :9877 or [::1]:9877",
			host);
	if (port) {
		*port = '\0';
		listen->port = number;
	}
	if (end)
		*end = '\0';
	listen->host = end ? host + 1 : host;
	return 0;
}

/* The name is checked when the user is looked up. */
int parse_user(const struct value *value)
{
	value->options->user = trim(value->text);
	return 0;
}

int parse_percent(const struct value *value)
{
	char *end;
	double percent = strtod(value->text, &end);

	end += strspn(end, BLANKS);
	end += *end == '%';
	if (end[strspn(end, BLANKS)] || !(percent >= MIN_PERCENT && percent <= 100))
		return usage_error(
			"--overhead '%s' is not a percentage from 0.01 to 100; for no probes use --source ring, and for no limit --source probe",
			value->text);
	*(double *)value->member = percent / 100;
	return 0;
}
