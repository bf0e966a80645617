// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/job_filter.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/job_id.h"
#include "util/text.h"
#include "util/util.h"

/* As Nomad prints it. With fewer digits, other schedulers' numbers would match by chance. */
#define SHORT_ALLOCATION_LENGTH 8
#define DOTTED_HEX_FORM "0000.0000.0000.0000"

static bool parse_number(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	return isdigit((unsigned char)text[0]) && !errno && !*end;
}

static bool parse_dotted_hex(const char *text, uint64_t *number)
{
	char plain[sizeof("0x" DOTTED_HEX_FORM)] = "0x";

	if (strlen(text) != strlen(DOTTED_HEX_FORM))
		return false;
	for (size_t i = 0; text[i]; i++)
		if (DOTTED_HEX_FORM[i] != '.' || text[i] != '.')
			text_append(plain, sizeof(plain), "%c", text[i]);
	return parse_number(plain, number);
}

/* F58 has letters of both cases, so here the case matters. */
static bool matches_flux(const char *wanted, const char *actual)
{
	uint64_t id, number;

	return job_id_parse_flux(actual, &id) &&
	       (job_id_parse_flux(wanted, &number) || parse_number(wanted, &number) ||
		parse_dotted_hex(wanted, &number)) &&
	       number == id;
}

/* What follows `start` in `text`, in any letter case, or NULL. */
static const char *after(const char *text, const char *start)
{
	return strncasecmp(text, start, strlen(start)) ? NULL : text + strlen(start);
}

static bool is_host_of(const char *short_name, const char *name)
{
	const char *domain = after(name, short_name);

	return domain && (!domain[0] || domain[0] == '.');
}

/* qstat cuts a long id, and ends it with '*'. A cgroup may name no server. */
static bool matches_server(const char *wanted, const char *actual, bool is_cut)
{
	if (!wanted[0] || !actual[0])
		return !text_is_made_of(wanted, TEXT_DIGITS);
	return is_cut ? after(actual, wanted) != NULL :
			is_host_of(wanted, actual) || is_host_of(actual, wanted);
}

/* An array's number matches all its jobs. */
static bool matches_numbered(const char *text, const char *actual, bool has_servers)
{
	bool is_cut = text_ends_with(text, "*");
	struct numbered_id wanted, id;
	char uncut[TAG_SIZE];

	snprintf(uncut, sizeof(uncut), "%.*s", (int)strlen(text) - is_cut, text);
	return job_id_parse(uncut, &wanted) && job_id_parse(actual, &id) &&
	       wanted.number == id.number &&
	       (wanted.index == UNKNOWN || wanted.index == id.index) &&
	       (has_servers || !wanted.server[0]) &&
	       matches_server(wanted.server, id.server, is_cut);
}

/* The id is JOB or JOB@NAMESPACE. A parameterized or periodic job matches those that it started. */
static bool matches_nomad(const char *wanted, const char *actual)
{
	const char *namespace = strrchr(wanted, '@'), *own = strrchr(actual, '@'), *rest;
	char job[TAG_SIZE];

	if (namespace && strcasecmp(namespace, own ?: "@default") != 0)
		return false;
	snprintf(job, sizeof(job), "%.*s", (int)(strlen(wanted) - strlen(namespace ?: "")), wanted);
	rest = after(actual, job);
	return rest && (!rest[0] || rest == own || text_after(rest, "/dispatch-") ||
			text_after(rest, "/periodic-"));
}

static bool matches_id(const char *wanted, const struct tags *tags)
{
	const char *id = tags->of[TAG_JOB_ID], *allocation = tags->of[TAG_ALLOCATION];
	uint64_t number, own;

	if (allocation && strlen(wanted) >= SHORT_ALLOCATION_LENGTH && after(allocation, wanted))
		return job_is_under(tags, SCHEDULER_NOMAD) || !strcasecmp(wanted, allocation);
	if (job_is_under(tags, SCHEDULER_PBS) || job_is_under(tags, SCHEDULER_TORQUE))
		return matches_numbered(wanted, id, true);
	if (job_is_under(tags, SCHEDULER_LSF))
		return matches_numbered(wanted, id, false);
	if (job_is_under(tags, SCHEDULER_FLUX))
		return matches_flux(wanted, id);
	if (job_is_under(tags, SCHEDULER_NOMAD))
		return matches_nomad(wanted, id);
	return parse_number(wanted, &number) && parse_number(id, &own) && number == own;
}

/* A step is a path: the scheduler's own step, if any, and then the Flux jobs that are nested in it.
 */
static bool starts_step(const char *wanted, const char *step)
{
	char rooms[2][TAG_SIZE], *left = rooms[0], *own = rooms[1];

	string_copy(rooms[0], wanted);
	string_copy(rooms[1], step);
	while (left && own) {
		const char *part = strsep(&left, "/"), *actual = strsep(&own, "/");

		if (text_after(actual, FLUX_PREFIX) ? !matches_flux(part, actual) :
						      strcasecmp(part, actual) != 0)
			return false;
	}
	return !left;
}

static bool matches_nested_flux(const char *wanted, const char *step)
{
	for (const char *at = step; (at = strstr(at, FLUX_PREFIX)); at++)
		if (starts_step(wanted, at))
			return true;
	return false;
}

static bool matches_id_and_step(const char *wanted, const struct tags *tags, const char *step)
{
	char id[TAG_SIZE];

	for (const char *dot = wanted; (dot = strchr(dot, '.')); dot++) {
		snprintf(id, sizeof(id), "%.*s", (int)(dot - wanted), wanted);
		if (matches_id(id, tags) &&
		    (starts_step(dot + 1, step) || matches_nested_flux(dot + 1, step)))
			return true;
	}
	return false;
}

bool job_filter_matches(const char *scheduler, const char *wanted, const struct tags *tags)
{
	const char *step = tags->of[TAG_JOB_STEP];

	if (!tags->of[TAG_JOB_ID])
		return false;
	if (step && (!scheduler || !strcmp(scheduler, SCHEDULER_FLUX)) &&
	    matches_nested_flux(wanted, step))
		return true;
	return (!scheduler || job_is_under(tags, scheduler)) &&
	       (matches_id(wanted, tags) || (step && matches_id_and_step(wanted, tags, step)));
}
