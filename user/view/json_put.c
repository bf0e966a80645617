// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/json_put.h"

#include <stdarg.h>
#include <stdlib.h>

#include "util/text.h"
#include "util/util.h"

#define SCHEMA 1
/* No note or tag is longer than a hint can be. */
#define LONGEST_TEXT EVENT_HINT_SIZE

json_object *put(json_object *object, const char *name, json_object *value)
{
	/* RHEL 9 has json-c 0.14, which knows the flag only by this name. */
	json_object_object_add_ex(object, name, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
	return value;
}

json_object *new_object(void)
{
	return must_have(json_object_new_object());
}

json_object *new_array(void)
{
	return must_have(json_object_new_array());
}

json_object *put_array(json_object *object, const char *name)
{
	return put(object, name, new_array());
}

json_object *append_object(json_object *array)
{
	json_object *object = new_object();

	json_object_array_add(array, object);
	return object;
}

json_object *put_named(json_object *object, const char *name, json_object *value)
{
	char valid[TEXT_ESCAPED_SIZE(LONGEST_TEXT)];

	text_escape(valid, sizeof(valid), name, TEXT_UTF8);
	json_object_object_add(object, valid, value);
	return value;
}

json_object *new_text(const char *text)
{
	char valid[TEXT_ESCAPED_SIZE(LONGEST_TEXT)];

	text_escape(valid, sizeof(valid), text ?: "", TEXT_UTF8);
	return valid[0] ? must_have(json_object_new_string(valid)) : NULL;
}

json_object *new_count(uint64_t count, bool known)
{
	return known ? must_have(json_object_new_uint64(count)) : NULL;
}

json_object *new_flag(bool flag, bool known)
{
	return known ? must_have(json_object_new_boolean(flag)) : NULL;
}

json_object *new_real(const char *format, ...)
{
	va_list arguments;
	char text[32];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return text[0] == '-' ? NULL :
				must_have(json_object_new_double_s(strtod(text, NULL), text));
}

json_object *new_buckets(const struct histogram *histogram)
{
	json_object *buckets = new_array();

	for (int i = 0; i < SIZE_BUCKETS; i++) {
		if (histogram->buckets[i]) {
			json_object *bucket = append_object(buckets);

			put_count(bucket, "min", bucket_min(i), true);
			put_count(bucket, "max", bucket_max(i), true);
			put_count(bucket, "count", histogram->buckets[i], true);
		}
	}
	return buckets;
}

void append_text(json_object *array, const char *text)
{
	json_object_array_add(array, new_text(text));
}

void put_text(json_object *object, const char *name, const char *text)
{
	put(object, name, new_text(text));
}

void put_count(json_object *object, const char *name, uint64_t count, bool known)
{
	put(object, name, new_count(count, known));
}

void put_number(json_object *object, const char *name, int64_t number)
{
	put_count(object, name, number, number != UNKNOWN);
}

void put_flag(json_object *object, const char *name, bool flag, bool known)
{
	put(object, name, new_flag(flag, known));
}

void put_seconds(json_object *object, const char *name, double seconds)
{
	put(object, name, new_real("%.6f", seconds));
}

json_object *new_report(const char *type, struct timespec time, const char *host)
{
	json_object *report = new_object();
	char text[64];
	struct tm utc;

	put_text(report, "type", type);
	put_number(report, "schema", SCHEMA);
	put_text(report, "host", host);
	gmtime_r(&time.tv_sec, &utc);
	strftime(text, sizeof(text), "%FT%T", &utc);
	text_append(text, sizeof(text), ".%06ldZ", time.tv_nsec / 1000);
	put_text(report, "time", text);
	return report;
}

const char *format_object(json_object *object)
{
	int style = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;

	return must_have((void *)json_object_to_json_string_ext(object, style));
}

void print_object(FILE *out, json_object *object)
{
	fprintf(out, "%s\n", format_object(object));
	json_object_put(object);
}
