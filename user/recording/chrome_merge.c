// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A trace can be larger than memory, so json-c is given one member or event at a time. */
#include "recording/chrome_merge.h"

#include <errno.h>
#include <inttypes.h>
#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/util.h"

#define LONGEST_VALUE (64 << 20)
#define MAX_DEPTH 256
#define MAX_PIDS 65536

struct scan {
	struct chrome_merge *merge;
	struct input *input;
	json_tokener *tokener;
	bool too_long;
};

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static uint64_t position(const struct input *input)
{
	return input->offset + input->at;
}

/* The next character that is not blank, or EOF. */
static int peek(struct input *input)
{
	for (; input_fill(input); input->at++) {
		unsigned char next = input->buffer[input->at];

		if (next != ' ' && next != '\t' && next != '\r' && next != '\n')
			return next;
	}
	return EOF;
}

static bool take(struct input *input, int wanted)
{
	bool is_next = peek(input) == wanted;

	input->at += is_next;
	return is_next;
}

static bool read_value(struct scan *scan, json_object **value)
{
	enum json_tokener_error error = json_tokener_continue;
	struct input *input = scan->input;
	uint64_t start = position(input);
	size_t left;

	*value = NULL;
	json_tokener_reset(scan->tokener);
	while (error == json_tokener_continue && !scan->too_long && (left = input_fill(input))) {
		*value = json_tokener_parse_ex(scan->tokener, input->buffer + input->at, (int)left);
		error = json_tokener_get_error(scan->tokener);
		input->at += json_tokener_get_parse_end(scan->tokener);
		scan->too_long = position(input) - start > LONGEST_VALUE;
	}
	return error == json_tokener_success;
}

static void note_event(struct chrome_merge *merge, json_object *event)
{
	json_object *time = json_object_object_get(event, "ts"),
		    *pid = json_object_object_get(event, "pid");
	double start_us = json_object_get_double(time);
	int64_t number = json_object_get_int64(pid);

	if (time) {
		merge->first_us = fmin(merge->first_us, start_us);
		merge->last_us = fmax(
			merge->last_us,
			start_us + json_object_get_double(json_object_object_get(event, "dur")));
	}
	if (json_object_is_type(pid, json_type_int) && merge->pids.count < MAX_PIDS)
		index_keep(&merge->pids, &number, sizeof(number));
}

static bool scan_events(struct scan *scan)
{
	struct chrome_merge *merge = scan->merge;

	if (!take(scan->input, '['))
		return false;
	for (merge->needs_comma = false; !merge->needs_comma && peek(scan->input) != ']';) {
		json_object *event;

		if (!read_value(scan, &event))
			return false;
		note_event(merge, event);
		json_object_put(event);
		merge->needs_comma = !take(scan->input, ',');
	}
	peek(scan->input);
	merge->events_end = position(scan->input);
	return take(scan->input, ']');
}

static bool scan_member(struct scan *scan)
{
	json_object *key = NULL, *value = NULL;
	bool good = peek(scan->input) == '"' && read_value(scan, &key) && take(scan->input, ':');
	const char *name = json_object_get_string(key);

	if (good)
		good = strcmp(name, "traceEvents") != 0 ? read_value(scan, &value) :
							  scan_events(scan);
	if (good && !strcmp(name, "baseTimeNanoseconds"))
		scan->merge->base_ns = MIN(json_object_get_uint64(value), INT64_MAX);
	json_object_put(key);
	json_object_put(value);
	return good;
}

/* The oldest traces are just a list of events. */
static bool scan_trace(struct scan *scan)
{
	if (!take(scan->input, '{'))
		return scan_events(scan);
	while (scan_member(scan))
		if (!take(scan->input, ','))
			return take(scan->input, '}');
	return false;
}

static int refuse(const struct scan *scan, bool good)
{
	struct input *input = scan->input;

	if (input->trouble)
		log_line("cannot read %s: %s; take another copy of it", input->path,
			 input->trouble);
	else if (scan->too_long)
		log_line(
			"%s has an event or a member of over 64 MiB, which cannot be merged; open it beside --format perfetto",
			input->path);
	else if ((!good && position(input) && peek(input) == EOF) || input->cut_off)
		log_line("%s is cut off; wait until the profiler has written all of it",
			 input->path);
	else
		log_line("%s is not a Chrome trace, as of byte %" PRIu64
			 "; give --merge what export_chrome_trace() wrote",
			 input->path, position(input));
	return -EPROTO;
}

int chrome_merge_open(struct chrome_merge *merge, const char *path)
{
	struct scan scan = { .merge = merge, .input = &merge->input };
	bool good;
	int err;

	*merge = (struct chrome_merge){ .first_us = INFINITY,
					.last_us = -INFINITY,
					.pids.compare = compare_pids };
	err = input_open(&merge->input, path);
	if (err)
		return err;
	if (!S_ISREG(merge->input.status.st_mode)) {
		log_line("%s has to be read twice; give --merge a file, gzipped or not", path);
		return -ESPIPE;
	}
	scan.tokener = must_have(json_tokener_new_ex(MAX_DEPTH));
	good = scan_trace(&scan);
	json_tokener_free(scan.tokener);
	if (!good || peek(scan.input) != EOF || !merge->events_end || scan.input->trouble ||
	    scan.input->cut_off)
		return refuse(&scan, good);
	return input_rewind(&merge->input);
}

void chrome_merge_close(struct chrome_merge *merge)
{
	input_close(&merge->input);
	index_destroy(&merge->pids, free);
}

int chrome_merge_copy(struct chrome_merge *merge, FILE *out, uint64_t end)
{
	struct input *input = &merge->input;
	size_t left;

	while ((left = input_fill(input)) && position(input) < end) {
		left = MIN(left, end - position(input));
		fwrite(input->buffer + input->at, 1, left, out);
		input->at += left;
	}
	if (!input->trouble && position(input) >= merge->events_end)
		return 0;
	log_line("%s has changed while it was read; merge it again", input->path);
	return -EIO;
}
