// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "cli/keywords.h"

#include <string.h>

#include "cli/value.h"
#include "model/names.h"

int keywords_parse_keys(struct grouping *by, char *list)
{
	for (char *word; (word = strsep(&list, ","));) {
		enum group_key key = 0;

		word = value_trim(word);
		while (key < GROUP_KEYS && strcasecmp(word, group_key_name(key)) != 0)
			key++;
		if (key == GROUP_KEYS)
			return usage_error(
				"cannot group by '%s'; choose from qp, process, container, pod, job, user, peer, device, and for report host",
				word);
		if (!grouping_has(by, key))
			by->keys[by->count++] = key;
	}
	return 0;
}

int keywords_parse_format(enum format *format, const char *text)
{
	static const char *const names[] = { "text", "json", "csv", "dot", "mooncake", "perfetto" };
	int found = value_find_name(names, ARRAY_SIZE(names), text);

	if (found < 0)
		return usage_error(
			"no format '%s'; choose from text, json, csv, for topo dot, mooncake, and for report perfetto",
			text);
	*format = found;
	return 0;
}

int keywords_parse_source(enum source_choice *source, const char *text)
{
	static const char *const names[] = { "auto", "probe", "ring" };
	int found = value_find_name(names, ARRAY_SIZE(names), text);

	if (found < 0)
		return usage_error("no source '%s'; choose from auto, probe, ring", text);
	*source = found;
	return 0;
}

int keywords_parse_table_view(enum table_view *table_view, const char *text)
{
	static const char *const names[] = { "traffic", "control", "stalls" };
	int found = value_find_name(names, ARRAY_SIZE(names), text);

	if (found < 0)
		return usage_error("no view '%s'; choose from traffic, control, stalls", text);
	*table_view = found;
	return 0;
}

int keywords_parse_measure(enum measure *measure, char *text)
{
	for (char *at = text; (at = strchr(at, '_'));)
		*at = '-';
	for (*measure = 0; *measure < MEASURES; (*measure)++)
		if (!strcasecmp(text, name_of_measure(*measure)))
			return 0;
	return usage_error("no histogram of '%s'; choose from size, mr-size, reg-latency", text);
}

int keywords_parse_sort(enum column *sort, const char *text)
{
	int column = column_find(text);

	if (column < 0)
		return usage_error(
			"cannot sort by '%s'; choose from bytes, tx, rx, wr/s, avg-size, in-pkt/s, err, qps, pid, comm, user, container, pod, job, rank, device, qpn, type, state, peer, or a heading of --view control or stalls",
			text);
	*sort = column;
	return 0;
}

int keywords_parse_state(const char **state, const char *text)
{
	*state = name_find_qp_state(text);
	if (!*state)
		return usage_error(
			"no QP state '%s'; choose from RESET, INIT, RTR, RTS, SQD, SQE, ERR", text);
	return 0;
}

int keywords_parse_show(enum show *show, const char *text)
{
	static const char *const names[] = { "totals", "intervals", "hist", "events" };
	int found = value_find_name(names, ARRAY_SIZE(names), text);

	if (found < 0)
		return usage_error("cannot show '%s'; choose from totals, intervals, hist, events",
				   text);
	*show = SHOW_TOTALS + found;
	return 0;
}

int keywords_parse_truth(bool *truth, const char *option, const char *text)
{
	static const char *const names[] = { "false", "true", "no", "yes", "0", "1" };
	int found = value_find_name(names, ARRAY_SIZE(names), text ?: "true");

	if (found < 0)
		return usage_error("%s is '%s'; give it true or false", option, text);
	*truth = found % 2;
	return 0;
}
