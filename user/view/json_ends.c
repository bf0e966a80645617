// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/json_ends.h"

#include "view/json_put.h"

json_object *json_put_attributes(json_object *object, const struct qp_attributes *attributes)
{
	for (size_t i = 0; i < QP_ATTRIBUTES; i++) {
		const struct qp_attribute *attribute = &qp_attribute_table[i];
		int32_t value = *qp_attribute_in(attributes, i);

		if (attribute->is_flag)
			put_flag(object, attribute->name, true, value > 0);
		else if (attribute->words && value != UNKNOWN)
			put_text(object, attribute->name, attribute->words[value]);
		else
			put_number(object, attribute->name, value);
	}
	return object;
}

json_object *json_of_own_end(const struct comparison *comparison)
{
	json_object *object = json_put_attributes(new_object(), &comparison->own.attributes);

	put_number(object, "age_ns", comparison->age_ns);
	return object;
}

json_object *json_of_other_end(const struct comparison *comparison)
{
	const struct qp_end *end = &comparison->other;
	json_object *object;

	if (!comparison->has_other)
		return NULL;
	object = new_object();
	put_number(object, "pid", end->pid);
	put_number(object, "qpn", end->local.qpn);
	put_text(object, "gid", end->local.gid);
	put_number(object, "dest_qpn", end->peer.qpn);
	put_text(object, "dest_gid", end->peer.gid);
	put_text(object, "stage", end_stage_names[end->stage]);
	return json_put_attributes(object, &end->attributes);
}
