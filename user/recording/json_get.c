// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/json_get.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "model/event.h"
#include "util/text.h"
#include "util/util.h"

/* Past these, sums could overflow. */
#define HIGHEST_NUMBER (1ULL << 53)
#define MAX_SECONDS 1e9
#define LAST_YEAR 2200
/* rdmasnoop itself writes a few hundred different words. */
#define MAX_WORDS 4096

static json_object *check_type(struct json_reader *json, json_object *value, json_type type)
{
	if (json_object_is_type(value, type) ||
	    (type == json_type_double && json_object_is_type(value, json_type_int)))
		return value;
	json->failed |= value != NULL;
	return NULL;
}

json_object *get_typed(struct json_reader *json, json_object *object, const char *name,
		       json_type type)
{
	return check_type(json, json_object_object_get(object, name), type);
}

json_object *get_inner(struct json_reader *json, json_object *object, const char *name)
{
	return name[0] ? get_typed(json, object, name, json_type_object) : object;
}

size_t get_length(json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

json_object *get_item(struct json_reader *json, json_object *array, size_t index, json_type type)
{
	json_object *item = check_type(json, json_object_array_get_idx(array, index), type);

	json->failed |= !item;
	return item;
}

const char *get_string(struct json_reader *json, json_object *array, size_t index)
{
	return json_object_get_string(get_item(json, array, index, json_type_string)) ?: "";
}

bool get_has(json_object *object, const char *name)
{
	return json_object_object_get(object, name);
}

uint64_t get_count(struct json_reader *json, json_object *object, const char *name)
{
	json_object *value = get_typed(json, object, name, json_type_int);

	json->failed |= json_object_get_int64(value) < 0;
	return json_object_get_uint64(value);
}

int64_t get_number(struct json_reader *json, json_object *object, const char *name)
{
	uint64_t number = get_count(json, object, name);

	json->failed |= number > HIGHEST_NUMBER;
	return get_has(object, name) && number <= HIGHEST_NUMBER ? (int64_t)number : UNKNOWN;
}

bool get_flag(struct json_reader *json, json_object *object, const char *name)
{
	return json_object_get_boolean(get_typed(json, object, name, json_type_boolean));
}

double get_seconds(struct json_reader *json, json_object *object, const char *name)
{
	json_object *value = get_typed(json, object, name, json_type_double);
	double seconds = json_object_get_double(value);
	bool fits = seconds >= 0 && seconds <= MAX_SECONDS;

	json->failed |= !fits;
	return value && fits ? seconds : UNKNOWN;
}

uint64_t get_time(struct json_reader *json, json_object *object, const char *name)
{
	const char *at = json_object_get_string(get_typed(json, object, name, json_type_string));
	uint64_t ns = 0, unit = NS_PER_SECOND;
	struct tm utc = {};

	at = at ? strptime(at, "%Y-%m-%dT%H:%M:%S", &utc) : NULL;
	if (at && *at == '.')
		for (at++; isdigit((unsigned char)*at); at++)
			ns += (*at - '0') * (unit /= 10);
	if (at && !strcmp(at, "Z") && utc.tm_year >= 1970 - 1900 && utc.tm_year <= LAST_YEAR - 1900)
		return timegm(&utc) * NS_PER_SECOND + ns;
	json->failed = true;
	return 0;
}

char *get_text(struct json_reader *json, json_object *object, const char *name, char *to,
	       size_t size)
{
	text_unescape(to, size,
		      json_object_get_string(get_typed(json, object, name, json_type_string)) ?:
												"");
	return to;
}

const char *words_keep(struct index *words, const char *raw)
{
	char text[EVENT_HINT_SIZE];

	string_copy(text, raw);
	for (char *at = text; *at; at++)
		if (*at < ' ' || *at > '~')
			*at = '?';
	if (words->count >= MAX_WORDS)
		return index_find(words, text) ?: "?";
	return index_keep_text(words, text);
}

const char *get_word(struct json_reader *json, json_object *object, const char *name)
{
	const char *text = json_object_get_string(get_typed(json, object, name, json_type_string));

	return text && text[0] ? words_keep(json->words, text) : NULL;
}
