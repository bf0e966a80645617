// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Decodes what view/json_ends.c wrote. A word that is not known is a later release's. */
#include <string.h>

#include "recording/qp_end.h"

/* UNKNOWN if it is none of the words, of which some may be NULL. */
static int32_t get_index(struct json_reader *json, json_object *object, const char *name,
			 const char *const *words, int32_t last)
{
	char text[32];

	get_into(json, object, name, text);
	while (last != UNKNOWN && (!words[last] || strcmp(text, words[last]) != 0))
		last--;
	return last;
}

static int32_t get_attribute(struct json_reader *json, json_object *object,
			     const struct qp_attribute *attribute)
{
	int64_t number;

	if (attribute->is_flag)
		return get_flag(json, object, attribute->name) ? true : UNKNOWN;
	if (attribute->words)
		return get_index(json, object, attribute->name, attribute->words, attribute->max);
	number = get_number(json, object, attribute->name);
	json->failed |= number > attribute->max;
	return number > attribute->max ? UNKNOWN : (int32_t)number;
}

struct qp_attributes decode_attributes(struct json_reader *json, json_object *object)
{
	struct qp_attributes attributes = qp_attributes_unknown;

	for (size_t i = 0; object && i < QP_ATTRIBUTES; i++)
		*qp_attribute_in(&attributes, i) =
			get_attribute(json, object, &qp_attribute_table[i]);
	return attributes;
}

static struct qp_end get_other_end(struct json_reader *json, json_object *object)
{
	int32_t stage = get_index(json, object, "stage", end_stage_names, STAGES - 1);
	struct qp_end end = qp_end_unknown;

	end.pid = get_number(json, object, "pid");
	end.local.qpn = get_number(json, object, "qpn");
	get_into(json, object, "gid", end.local.gid);
	end.peer.qpn = get_number(json, object, "dest_qpn");
	get_into(json, object, "dest_gid", end.peer.gid);
	end.stage = stage == UNKNOWN ? STAGE_UNKNOWN : stage;
	end.attributes = decode_attributes(json, object);
	return end;
}

void decode_comparison(struct json_reader *json, json_object *object, struct rdma_event *event)
{
	json_object *own = get_inner(json, object, "this_end");
	json_object *other = get_inner(json, object, "other_end");

	if (!own)
		return;
	event->comparison = must_alloc(sizeof(*event->comparison));
	*event->comparison = (struct comparison){
		.own = { event->owner.pid, event->qp.local, event->qp.peer, STAGE_CONNECTED,
			 decode_attributes(json, own) },
		.age_ns = get_number(json, own, "age_ns"),
		.has_other = other,
		.other = get_other_end(json, other),
		.mismatch = get_word(json, object, "mismatch"),
	};
}
