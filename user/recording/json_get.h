/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reads values from untrusted JSON. What is missing or null is unknown. */
#ifndef RECORDING_JSON_GET_H
#define RECORDING_JSON_GET_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/index.h"

struct json_reader {
	struct index *words; /* holds the texts that are constants in a live row */
	bool failed;	     /* some value was not of its type, or out of its range */
};

/* `object` may be NULL, and then has nothing. */
json_object *get_typed(struct json_reader *json, json_object *object, const char *name,
		       json_type type);
/* The object of that name, or `object` itself if the name is empty. */
json_object *get_inner(struct json_reader *json, json_object *object, const char *name);
/* The array may be NULL. */
size_t get_length(json_object *array);
json_object *get_item(struct json_reader *json, json_object *array, size_t index, json_type type);
const char *get_string(struct json_reader *json, json_object *array, size_t index);

bool get_has(json_object *object, const char *name);
/* These give zero, UNKNOWN, false and UNKNOWN for what is unknown. */
uint64_t get_count(struct json_reader *json, json_object *object, const char *name);
int64_t get_number(struct json_reader *json, json_object *object, const char *name);
bool get_flag(struct json_reader *json, json_object *object, const char *name);
double get_seconds(struct json_reader *json, json_object *object, const char *name);
/* RFC 3339 in UTC, as nanoseconds since 1970. It must be there. */
uint64_t get_time(struct json_reader *json, json_object *object, const char *name);

/* Any bytes, as they were before JSON had to have them as UTF-8. Returns `to`, which may be "". */
char *get_text(struct json_reader *json, json_object *object, const char *name, char *to,
	       size_t size);
#define get_into(json, object, name, to) get_text(json, object, name, to, sizeof(to))
/* As words_keep(), or NULL. */
const char *get_word(struct json_reader *json, json_object *object, const char *name);

/* For texts that views print unescaped: a copy in printable ASCII, which `words` owns. */
const char *words_keep(struct index *words, const char *text);

#endif
