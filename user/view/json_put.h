/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The pieces of every JSON report. Each name must be a constant. */
#ifndef VIEW_JSON_PUT_H
#define VIEW_JSON_PUT_H

#include <json.h>
#include <stdio.h>

#include "model/snapshot.h"

json_object *new_object(void);
json_object *new_array(void);
/* With the fields that every line has. */
json_object *new_report(const char *type, struct timespec time, const char *host);
json_object *append_object(json_object *array);
/* The text lasts as long as the object. */
const char *format_object(json_object *object);
/* Prints it as a line, and releases it. */
void print_object(FILE *out, json_object *object);

/* These three return the value. NULL is null. */
json_object *put(json_object *object, const char *name, json_object *value);
json_object *put_array(json_object *object, const char *name);
/* For a name that is not a constant, and may be untrusted. */
json_object *put_named(json_object *object, const char *name, json_object *value);

/* Null stands for no text, the empty text, UNKNOWN, and what is not `known`. */
json_object *new_text(const char *text);
json_object *new_count(uint64_t count, bool known);
json_object *new_flag(bool flag, bool known);
/* `format` takes one double. A negative number is unknown. */
json_object *new_real(const char *format, ...) __attribute__((format(printf, 1, 2)));
json_object *new_buckets(const struct histogram *histogram);
void append_text(json_object *array, const char *text);
void put_text(json_object *object, const char *name, const char *text);
void put_count(json_object *object, const char *name, uint64_t count, bool known);
void put_number(json_object *object, const char *name, int64_t number);
void put_flag(json_object *object, const char *name, bool flag, bool known);
void put_seconds(json_object *object, const char *name, double seconds);

#endif
