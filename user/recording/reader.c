// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "recording/reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/credit.h"
#include "recording/format.h"
#include "recording/gpus.h"
#include "util/util.h"

/* An interval's length and its end come from two clocks, which are read a moment apart. */
#define SLACK_NS (5 * NS_PER_MS)
#define MIN_SECONDS 1e-6
/* In one interval: twice the most that --max-qps takes. */
#define MAX_ROWS (2 << 20)
#define MAX_PORTS 4096

static void note_damage(struct recording *recording)
{
	if (recording->damaged++ == recording->gaps)
		recording->first_damaged = recording->line_number;
	recording->unreported++;
}

static void note_gap(struct recording *recording)
{
	if (!recording->gaps++)
		recording->first_gap = recording->line_number;
	recording->damaged++;
	recording->unreported++;
}

/* A line that cannot be parsed is taken to have had the next number. */
static void check_number(struct recording *recording, json_object *object)
{
	json_object *number = json_object_object_get(object, "line");

	if (!json_object_is_type(number, json_type_int)) {
		recording->last_number += !object;
		return;
	}
	if (json_object_get_uint64(number) > recording->last_number + 1)
		note_gap(recording);
	recording->is_numbered = true;
	recording->last_number = json_object_get_uint64(number);
}

static json_object *parse(const struct input_line *line)
{
	json_tokener *tokener = must_have(json_tokener_new());
	json_object *object = json_tokener_parse_ex(tokener, line->text, (int)line->length);
	size_t end = json_tokener_get_parse_end(tokener);

	json_tokener_free(tokener);
	if (json_object_is_type(object, json_type_object) &&
	    end + strspn(line->text + end, " \t\r") == line->length)
		return object;
	json_object_put(object);
	return NULL;
}

/* Returns 1 for a line that is not blank, whose object may be NULL; else as input_read_line(). */
static int read_object(struct recording *recording, json_object **object)
{
	struct input_line *line = &recording->line;
	int result;

	*object = NULL;
	do {
		result = input_read_line(&recording->input, line, RECORDING_LINE_LIMIT);
		recording->line_number++;
	} while (result > 0 && strspn(line->text, " \t\r") == line->length);
	if (result > 0) {
		*object = parse(line);
		check_number(recording, *object);
	}
	return result;
}

static bool has_type(json_object *object, const char *type)
{
	return !strcmp(json_object_get_string(json_object_object_get(object, "type")) ?: "", type);
}

static void take_addresses(struct recording *recording, struct json_reader *json,
			   json_object *device)
{
	json_object *ports = get_typed(json, device, "ports", json_type_array);

	for (size_t i = 0; i < get_length(ports); i++) {
		json_object *port = get_item(json, ports, i, json_type_object);
		json_object *gids = get_typed(json, port, "gids", json_type_array);
		struct endpoint address = { UNKNOWN, get_number(json, port, "lid"), "" };

		hosts_learn(recording->hosts, recording->host, &address, false);
		for (size_t k = 0; k < get_length(gids); k++) {
			string_copy(address.gid, get_string(json, gids, k));
			hosts_learn(recording->hosts, recording->host, &address, false);
		}
	}
}

static int take_header(struct recording *recording, json_object *header)
{
	struct json_reader json = { .words = recording->words };
	int64_t version =
		MAX(get_number(&json, header, "version"), get_number(&json, header, "schema"));
	json_object *devices = get_typed(&json, header, "devices", json_type_array);
	json_object *clock = get_inner(&json, header, "clock");
	const char *path = recording->input.path;
	char host[TAG_SIZE];

	if (version > RECORDING_VERSION) {
		log_line("%s is a recording of version %" PRId64
			 ", and this rdmasnoop reads up to version %d; use a newer one",
			 path, version, RECORDING_VERSION);
		return -EPROTO;
	}
	recording->host = hosts_name(recording->hosts, get_into(&json, header, "host", host));
	recording->usual_seconds = MAX(get_seconds(&json, header, "interval"), 0);
	recording->command =
		(struct recorded_command){ recording->host, .pid = get_number(&json, header, "pid"),
					   .exit_status = UNKNOWN, .signal = UNKNOWN };
	get_into(&json, header, "command", recording->command.name);
	recording->synchronized = get_flag(&json, clock, "synchronized");
	if (get_has(clock, "realtime_ns") && get_has(clock, "monotonic_ns"))
		recording->boot_ns = get_count(&json, clock, "realtime_ns") -
				     get_count(&json, clock, "monotonic_ns");
	for (size_t i = 0; i < get_length(devices); i++)
		take_addresses(recording, &json, get_item(&json, devices, i, json_type_object));
	if (!json.failed && version > 0)
		return 0;
	log_line("%s has a damaged header; take another copy of it", path);
	return -EPROTO;
}

static int refuse_foreign(const struct recording *recording, json_object *first)
{
	const char *path = recording->input.path;

	if (recording->input.trouble)
		log_line("cannot read %s: %s; take another copy of it", path,
			 recording->input.trouble);
	else if (get_has(first, "schema") && get_has(first, "type"))
		log_line(
			"%s is not a recording but rdmasnoop's JSON, or has lost its first line; give a file that `rdmasnoop record` wrote",
			path);
	else
		log_line(
			"%s is not a recording; give a file that `rdmasnoop record` wrote, or a profiler's trace with --merge",
			path);
	return -EPROTO;
}

int recording_open(struct recording *recording, const char *path, struct index *words,
		   struct hosts *hosts)
{
	json_object *header;
	int err;

	*recording = (struct recording){ .words = words, .hosts = hosts };
	err = input_open(&recording->input, path);
	if (err)
		return err;
	if (!read_object(recording, &header) && !recording->input.trouble)
		return -ENODATA;
	err = has_type(header, "recording") ? take_header(recording, header) :
					      refuse_foreign(recording, header);
	json_object_put(header);
	return err;
}

bool recording_is_at(const char *path)
{
	struct recording recording = {};
	json_object *header = NULL;
	bool is;

	if (!access(path, R_OK) && !input_open(&recording.input, path))
		read_object(&recording, &header);
	is = has_type(header, "recording");
	json_object_put(header);
	recording_close(&recording);
	return is;
}

void recording_close(struct recording *recording)
{
	input_close(&recording->input);
	free(recording->line.text);
	snapshot_clear(&recording->ports);
	gpu_list_clear(&recording->gpus);
}

static void decode_list(struct json_reader *json, struct snapshot *snapshot, json_object *list,
			void (*decode)(struct json_reader *, struct snapshot *, json_object *))
{
	for (size_t i = 0; i < get_length(list) && !json->failed; i++) {
		decode(json, snapshot, get_item(json, list, i, json_type_object));
		json->failed |= snapshot->count + snapshot->origin_count > MAX_ROWS ||
				snapshot->connection_count > MAX_ROWS ||
				snapshot->port_count > MAX_PORTS;
	}
}

/* A recording leaves the ports out while they are unchanged. */
static void take_ports(struct recording *recording, struct json_reader *json, json_object *object,
		       struct snapshot *snapshot)
{
	struct snapshot *ports = &recording->ports;

	if (get_has(object, "ports")) {
		snapshot_clear(ports);
		decode_list(json, ports, get_typed(json, object, "ports", json_type_array),
			    decode_port);
	}
	if (json->failed)
		snapshot_clear(ports);
	for (size_t i = 0; i < ports->port_count; i++)
		snapshot_add_port(snapshot, &ports->ports[i]);
	snapshot->has_accounts = true;
	credit_allow_for_peers(snapshot);
}

/* Returns whether that was the interval's last line. */
static bool take_interval(struct recording *recording, struct json_reader *json,
			  json_object *object, struct frame *frame)
{
	struct snapshot *snapshot = &frame->snapshot;
	uint64_t length_ns;

	snapshot->seconds = get_seconds(json, object, "seconds");
	json->failed |= snapshot->seconds < 0;
	snapshot->seconds = MAX(snapshot->seconds, MIN_SECONDS);
	decode_list(json, snapshot, get_typed(json, object, "rows", json_type_array), decode_row);
	decode_list(json, snapshot, get_typed(json, object, "idle", json_type_array), decode_row);
	decode_list(json, snapshot, get_typed(json, object, "processes", json_type_array),
		    decode_origin);
	decode_list(json, snapshot, get_typed(json, object, "connections", json_type_array),
		    decode_connection);
	snapshot->connection_scope = decode_scope(json, object);
	if (get_flag(json, object, "more"))
		return false;
	take_ports(recording, json, object, snapshot);
	decode_gpus(json, object, &recording->gpus, &snapshot->gpus);
	snapshot->lost = get_count(json, object, "lost");
	if (json->failed)
		return false;
	length_ns = (uint64_t)(snapshot->seconds * NS_PER_SECOND + 0.5);
	frame->start_ns = frame->end_ns - MIN(length_ns, frame->end_ns);
	if (recording->end_ns < frame->end_ns && frame->start_ns + SLACK_NS > recording->end_ns &&
	    frame->start_ns < recording->end_ns + SLACK_NS)
		frame->start_ns = recording->end_ns;
	/* Without numbers, only the time that no interval covers shows that one is missing. */
	if (!get_has(object, "line") && !recording->unreported && recording->end_ns &&
	    frame->start_ns > recording->end_ns +
				      (uint64_t)(recording->usual_seconds * NS_PER_SECOND / 2) +
				      SLACK_NS)
		note_gap(recording);
	snapshot->lost += recording->unreported;
	recording->end_ns = frame->end_ns;
	recording->unreported = 0;
	return true;
}

static void take_remark(struct recording *recording, struct json_reader *json, json_object *object)
{
	struct remarks_heard *heard = recording->heard;
	size_t before = heard->texts.count;
	char text[EVENT_HINT_SIZE];

	index_keep_text(&heard->texts, get_into(json, object, "text", text));
	if (heard->texts.count > before)
		log_line("%s: the recorder said: %s", recording->input.path, text);
	else
		heard->repeats++;
}

static void take_end(struct recording *recording, struct json_reader *json, json_object *object)
{
	recording->has_end = true;
	recording->command.exit_status = get_number(json, object, "exit_status");
	recording->command.signal = get_number(json, object, "signal");
	recording->command.end_ns = recording->end_ns;
}

/* Returns whether the frame is complete. A type that is not known is a later release's. */
static bool take_line(struct recording *recording, struct json_reader *json, json_object *object,
		      struct frame *frame)
{
	if (has_type(object, "end"))
		take_end(recording, json, object);
	if (has_type(object, "remark") && !recording->is_silent)
		take_remark(recording, json, object);
	if (!has_type(object, "interval") && !has_type(object, "event")) {
		json->failed |= !get_has(object, "type");
		return false;
	}
	frame->kind = has_type(object, "event") ? FRAME_EVENT : FRAME_INTERVAL;
	frame->start_ns = frame->end_ns = get_time(json, object, "time");
	frame->follows_damage = recording->damaged;
	frame->usual_seconds = recording->usual_seconds;
	frame->snapshot.time = timespec_of(frame->end_ns);
	if (frame->kind == FRAME_INTERVAL)
		return take_interval(recording, json, object, frame);
	/* The rest of an interval should have come first. */
	if (frame->snapshot.count || frame->snapshot.origin_count ||
	    frame->snapshot.connection_count)
		json->failed = true;
	else
		decode_event(json, &frame->snapshot, object);
	return !json->failed;
}

/* `why` is NULL if the text ran out. */
static void end_reading(struct recording *recording, const char *why)
{
	const char *path = recording->input.path;

	recording->is_over = true;
	if (recording->is_silent)
		return;
	if (recording->gaps)
		log_line("%s: something is missing before line %" PRIu64
			 "%s%s; take another copy of the file",
			 path, recording->first_gap, recording->gaps > 1 ? " and further on" : "",
			 recording->is_numbered ? "" : ", unless the wall clock stepped");
	if (recording->damaged > recording->gaps)
		log_line("%s: line %" PRIu64 " is damaged, and is left out with %" PRIu64
			 " more; take another copy of the file",
			 path, recording->first_damaged, recording->damaged - recording->gaps - 1);
	if (why) {
		log_line("%s is read only up to line %" PRIu64 ": %s", path, recording->line_number,
			 why);
		recording->damaged++;
	} else if (!recording->has_end) {
		log_line(
			"%s is cut off, as when its recorder was killed or still runs; all its whole records are read",
			path);
	}
}

bool recording_read(struct recording *recording, struct frame *frame)
{
	bool complete = false;

	*frame = (struct frame){ .host = recording->host };
	while (!complete && !recording->is_over) {
		struct json_reader json = { .words = recording->words };
		json_object *object;
		int result = read_object(recording, &object);

		if (result < 0)
			end_reading(recording, "that is longer than 4 MiB, as no recording's is");
		else if (!result || (!object && !recording->line.is_whole))
			end_reading(recording, recording->input.trouble);
		else if (has_type(object, "recording"))
			end_reading(
				recording,
				"another recording begins there; give each as a file of its own");
		else
			complete = take_line(recording, &json, object, frame);
		json_object_put(object);
		if (json.failed)
			note_damage(recording);
		if (json.failed || recording->is_over)
			snapshot_clear(&frame->snapshot);
	}
	return complete;
}
