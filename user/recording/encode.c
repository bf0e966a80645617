// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Encodes the parts of a snapshot for a recording. recording/decode.c is the inverse. */
#include "recording/writer.h"

#include <stdlib.h>
#include <string.h>

#include "util/util.h"
#include "view/events.h"
#include "view/json.h"
#include "view/json_put.h"

static bool says_nothing(json_object *value)
{
	return !value ||
	       (json_object_is_type(value, json_type_array) && !json_object_array_length(value));
}

json_object *encode_without_nulls(json_object *object)
{
	struct lh_entry *entry, *next;

	lh_foreach_safe(json_object_get_object(object), entry,
			next) if (says_nothing(lh_entry_v(entry)))
		json_object_object_del(object, lh_entry_k(entry));
	return object;
}

json_object *encode_row(const struct row *row)
{
	/* They follow from `credit`. */
	static const char *const derived[] = { "out_bytes",	"in_bytes",    "out_accuracy",
					       "in_accuracy",	"out_bounds",  "in_bounds",
					       "peer_accuracy", "out_reasons", "in_reasons" };
	json_object *object = json_put_row(new_object(), row, IN_INTERVAL | IN_RECORDING);
	const struct psn_total *sq = &row->sq_psns, *rq = &row->rq_psns;

	for (size_t i = 0; i < ARRAY_SIZE(derived); i++)
		json_object_object_del(object, derived[i]);
	if (!row->protocol_wrs) {
		json_object_object_del(object, "protocol_wrs");
		json_object_object_del(object, "protocol_bytes");
	}
	put_count(object, "sq_psns_least", sq->count, sq->count && !sq->whole);
	put_count(object, "rq_psns_least", rq->count, rq->count && !rq->whole);
	return encode_without_nulls(object);
}

json_object *encode_origin(const struct origin *origin)
{
	char *text = origin->cgroup ? must_have(strdup(origin->cgroup)) : NULL, *rest = text;
	json_object *object = new_object(), *list;

	put_number(object, "pid", origin->pid);
	put_number(object, "start", origin->start);
	list = origin->ancestors[0] ? put_array(object, "ancestors") : NULL;
	for (int i = 0; i < MAX_ANCESTORS && origin->ancestors[i]; i++)
		json_object_array_add(list, new_count(origin->ancestors[i], true));
	list = text ? put_array(object, "cgroups") : NULL;
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (line[0])
			append_text(list, line);
	free(text);
	return object;
}

json_object *encode_event(const struct rdma_event *event, const char *host)
{
	json_object *object = events_json(event, host);

	put_number(object, "start", event->owner.start);
	if (event->has_own_cause)
		put_flag(object, "own_cause", true, true);
	return object;
}
