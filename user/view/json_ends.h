/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The ends of a failed QP as JSON. recording/qp_end.c is the inverse. */
#ifndef VIEW_JSON_ENDS_H
#define VIEW_JSON_ENDS_H

#include <json.h>

#include "model/qp_end.h"

/* Returns the object. */
json_object *json_put_attributes(json_object *object, const struct qp_attributes *attributes);
json_object *json_of_own_end(const struct comparison *comparison);
/* NULL if it was not seen. */
json_object *json_of_other_end(const struct comparison *comparison);

#endif
