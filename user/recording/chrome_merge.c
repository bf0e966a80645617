// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A trace can be larger than memory, so json-c is given one event or plain value at a time. */
#include "recording/chrome_merge.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/text.h"
#include "util/util.h"

#define XPLANE ".xplane.pb"
#define LONGEST_VALUE (64 << 20)
#define MAX_DEPTH 256
#define MAX_PIDS 65536
/* Perfetto's ids have 32 bits, and some tids are hashes that use them all. */
#define MAX_ID (1 << 30)
/* The year 2001. Lower times do not count from 1970. */
#define MIN_DATE_US 1e15

struct scan {
	struct chrome_merge *merge;
	struct input *input;
	json_tokener *tokener;
	int depth;
	bool too_long;
	bool has_base;
};

/* Each reads one value. `name` is NULL in an array. */
typedef bool item_scanner(struct scan *scan, const char *name);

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

/* Reads up to the closing bracket. */
static bool scan_elements(struct scan *scan, item_scanner *scan_item, bool *needs_comma)
{
	if (!take(scan->input, '['))
		return false;
	for (*needs_comma = false; !*needs_comma && peek(scan->input) != ']';) {
		if (!scan_item(scan, NULL))
			return false;
		*needs_comma = !take(scan->input, ',');
	}
	return peek(scan->input) == ']';
}

static bool scan_object(struct scan *scan, item_scanner *scan_item)
{
	bool good = take(scan->input, '{');

	for (bool more = peek(scan->input) != '}'; good && more; more = take(scan->input, ',')) {
		json_object *key = NULL;

		good = peek(scan->input) == '"' && read_value(scan, &key) &&
		       take(scan->input, ':') && scan_item(scan, json_object_get_string(key));
		json_object_put(key);
	}
	return good && take(scan->input, '}');
}

/* In pieces, since VizTracer's file_info has the source of all that it traced. */
static bool skip_value(struct scan *scan, const char *name)
{
	int first = peek(scan->input);
	json_object *value = NULL;
	bool good, unused;

	(void)name;
	if (++scan->depth > MAX_DEPTH)
		good = false;
	else if (first == '[')
		good = scan_elements(scan, skip_value, &unused) && take(scan->input, ']');
	else
		good = first == '{' ? scan_object(scan, skip_value) : read_value(scan, &value);
	scan->depth--;
	json_object_put(value);
	return good;
}

static void note_time(struct chrome_merge *merge, json_object *event)
{
	const char *phase = json_object_get_string(json_object_object_get(event, "ph"));
	json_object *time = json_object_object_get(event, "ts");
	double start_us = json_object_get_double(time);

	/* Metadata can have any time. */
	if (!time || (phase && !strcmp(phase, "M")))
		return;
	merge->first_us = fmin(merge->first_us, start_us);
	merge->last_us =
		fmax(merge->last_us,
		     start_us + json_object_get_double(json_object_object_get(event, "dur")));
}

/* Returns UNKNOWN if it is not a number, as Ray's are not. */
static int64_t note_id(struct chrome_merge *merge, json_object *event, const char *name)
{
	json_object *value = json_object_object_get(event, name);
	int64_t id =
		json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : UNKNOWN;

	if (id < MAX_ID)
		merge->highest_id = MAX(merge->highest_id, id);
	return id;
}

static bool scan_event(struct scan *scan, const char *name)
{
	struct chrome_merge *merge = scan->merge;
	json_object *event;
	int64_t pid;

	(void)name;
	if (!read_value(scan, &event))
		return false;
	note_time(merge, event);
	note_id(merge, event, "tid");
	pid = note_id(merge, event, "pid");
	if (pid != UNKNOWN && merge->pids.count < MAX_PIDS)
		index_keep(&merge->pids, &pid, sizeof(pid));
	json_object_put(event);
	return true;
}

static bool scan_events(struct scan *scan)
{
	bool good = scan_elements(scan, scan_event, &scan->merge->needs_comma);

	scan->merge->events_end = position(scan->input);
	return good && take(scan->input, ']');
}

static bool scan_metadata(struct scan *scan, const char *name)
{
	json_object *value;

	if (strcmp(name, "baseTimeNanoseconds") != 0)
		return skip_value(scan, name);
	if (!read_value(scan, &value))
		return false;
	if (value) {
		scan->merge->base_ns = MAX(json_object_get_int64(value), 0);
		scan->has_base = true;
	}
	json_object_put(value);
	return true;
}

static bool scan_member(struct scan *scan, const char *name)
{
	if (!strcmp(name, "traceEvents"))
		return scan_events(scan);
	if (strcmp(name, "viztracer_metadata") != 0 || peek(scan->input) != '{')
		return scan_metadata(scan, name);
	scan->merge->clock = CHROME_SINCE_BOOT;
	return scan_object(scan, scan_metadata);
}

/* Ray's traces are just a list of events. */
static bool scan_trace(struct scan *scan)
{
	struct chrome_merge *merge = scan->merge;
	bool good = peek(scan->input) == '{' ? scan_object(scan, scan_member) : scan_events(scan);

	if (merge->clock == CHROME_SINCE_BASE && !scan->has_base &&
	    merge->first_us <= merge->last_us && merge->last_us < MIN_DATE_US)
		merge->clock = CHROME_SINCE_START;
	return good;
}

static int refuse(const struct scan *scan, bool good)
{
	struct input *input = scan->input;

	if (input->trouble)
		log_line("cannot read %s: %s; take another copy of it", input->path,
			 input->trouble);
	else if (scan->too_long)
		log_line(
			"%s has an event or a text of over 64 MiB, which cannot be merged; open it beside --format perfetto",
			input->path);
	else if ((!good && position(input) && peek(input) == EOF) || input->cut_off)
		log_line("%s is cut off; wait until the profiler has written all of it",
			 input->path);
	else
		log_line("%s is not a Chrome trace, as of byte %" PRIu64
			 "; give --merge the JSON that torch.profiler, VizTracer, JAX or Ray wrote",
			 input->path, position(input));
	return -EPROTO;
}

static int refuse_xplane(const char *path)
{
	log_line(
		"%s is the profiler's binary form; give --merge %.*s.trace.json.gz, which JAX writes beside it",
		path, (int)(strlen(path) - strlen(XPLANE)), path);
	return -EPROTO;
}

/* JAX names each run's directory for its time, so the last match is of the latest run. */
static int refuse_directory(const char *path)
{
	static const char *const levels[] = { "", "/*", "/profile/*", "/plugins/profile/*" };
	char literal[2 * PATH_MAX] = "", pattern[3 * PATH_MAX];
	glob_t found = {};

	for (const char *at = path; at[strspn(at, "/")]; at++)
		text_append(literal, sizeof(literal), strchr("\\*?[", *at) ? "\\%c" : "%c", *at);
	for (size_t i = 0; i < ARRAY_SIZE(levels) && !found.gl_pathc; i++) {
		snprintf(pattern, sizeof(pattern), "%s%s/*.trace.json*", literal, levels[i]);
		glob(pattern, 0, NULL, &found);
	}
	log_line("%s is a directory; give --merge one trace, such as %s", path,
		 found.gl_pathc ? found.gl_pathv[found.gl_pathc - 1] :
				  "JAX's plugins/profile/TIME/HOST.trace.json.gz");
	globfree(&found);
	return -EISDIR;
}

int chrome_merge_open(struct chrome_merge *merge, const char *path)
{
	struct scan scan = { .merge = merge, .input = &merge->input };
	struct stat status;
	bool good;
	int err;

	*merge = (struct chrome_merge){ .first_us = INFINITY,
					.last_us = -INFINITY,
					.pids.compare = compare_pids };
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return refuse_directory(path);
	if (text_ends_with(path, XPLANE))
		return refuse_xplane(path);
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
