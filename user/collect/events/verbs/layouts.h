/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Where each uverbs command has its arguments. All of it is stable ABI. */
#ifndef COLLECT_EVENTS_VERBS_LAYOUTS_H
#define COLLECT_EVENTS_VERBS_LAYOUTS_H

#include <stddef.h>

#include "collect/events/verbs/arguments.h"

enum field_place {
	IN_BODY,
	IN_BODY_BIG_ENDIAN,
	IN_ATTRIBUTE,
};

struct field {
	uint8_t argument;
	uint8_t place;
	uint16_t at; /* an offset, or an attribute's id */
	uint16_t size;
	uint32_t when; /* it counts only if attr_mask, which comes before it, has this bit */
};

struct layout {
	struct call_name name;
	bool extended;
	const struct field *fields; /* ARG_NONE ends them */
};

#define FIELDS(...) ((const struct field[]){ __VA_ARGS__, {} })
/* clang-format off */
#define ATTRIBUTE(argument, id) { ARG_##argument, IN_ATTRIBUTE, id, 0, 0 }
/* clang-format on */

/* These give NULL if it is not known. */
const struct field *command_fields(const struct call_name *name, bool extended);
const struct field *mlx5_command_fields(const struct call_name *name);

#endif
