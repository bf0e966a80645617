// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Only the few lines that matter are parsed. Whatever is wrong with a file, its replay says. */
#include "recording/other_ends.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/mismatch.h"
#include "recording/format.h"
#include "recording/reader.h"

/* By which two hosts' clocks may differ. An interval's length is added. */
#define SKEW_NS NS_PER_SECOND

/* A connection of the file that has not ended. */
struct open_end {
	int64_t serial;
	struct seen_end *seen;
};

struct scan {
	struct qp_ends *ends;
	struct index words;
	struct index open;
	char host[TAG_SIZE];
	uint64_t time_ns; /* of the latest line that was parsed */
};

static int compare_serials(const void *a, const void *b)
{
	return COMPARE(((const struct open_end *)a)->serial, ((const struct open_end *)b)->serial);
}

static void take_device(struct scan *scan, struct json_reader *json, json_object *device)
{
	json_object *ports = get_typed(json, device, "ports", json_type_array);
	char name[DEVICE_NAME_SIZE];
	struct site site = { scan->host, get_into(json, device, "name", name) };

	/* A QP's LID is its port's, but the GID that its peer sends to need not be the one it uses.
	 */
	for (size_t port = 0; port < get_length(ports); port++) {
		json_object *gids = get_typed(json, get_item(json, ports, port, json_type_object),
					      "gids", json_type_array);
		struct endpoint address = ENDPOINT_UNKNOWN;

		for (size_t i = 0; i < get_length(gids); i++) {
			string_copy(address.gid, get_string(json, gids, i));
			qp_ends_add_address(scan->ends, site, &address);
		}
	}
}

static bool is_same_end(const struct qp_end *a, const struct qp_end *b)
{
	return !endpoint_compare(&a->local, &b->local) && !endpoint_compare(&a->peer, &b->peer) &&
	       a->attributes.first_rq_psn == b->attributes.first_rq_psn;
}

static void close_end(struct scan *scan, struct open_end *open, uint64_t time_ns)
{
	open->seen->until_ns = time_ns ?: 1;
	open->seen->end.stage = STAGE_GONE;
	index_remove(&scan->open, open);
	free(open);
}

/* A QP that is reset and connected again keeps its serial. */
static void take_connection(struct scan *scan, const struct connection *now, uint64_t start_ns)
{
	struct open_end like = { .serial = now->qp.serial }, *open = index_find(&scan->open, &like);
	struct seen_end seen = { { now->owner.pid, now->qp.local, now->qp.peer, STAGE_CONNECTED,
				   now->attributes },
				 .since_ns = start_ns };

	if (qp_attributes_are_known(&now->attributes) && now->qp.peer.qpn != UNKNOWN) {
		if (open && is_same_end(&open->seen->end, &seen.end)) {
			open->seen->end = seen.end;
		} else {
			if (open)
				close_end(scan, open, scan->time_ns);
			like.seen = qp_ends_add(scan->ends,
						(struct site){ scan->host, now->qp.device }, &seen);
			open = index_keep(&scan->open, &like, sizeof(like));
		}
	}
	if (open && now->has_ended)
		close_end(scan, open, scan->time_ns);
}

static void take_line(struct scan *scan, const char *text)
{
	json_object *object = json_tokener_parse(text);
	struct json_reader json = { .words = &scan->words };
	json_object *list = get_typed(&json, object, "connections", json_type_array);
	json_object *devices = get_typed(&json, object, "devices", json_type_array);
	double seconds = MAX(get_seconds(&json, object, "seconds"), 0);
	uint64_t length_ns = (uint64_t)(seconds * NS_PER_SECOND);
	struct snapshot snapshot = {};

	scan->time_ns = get_time(&json, object, "time") ?: scan->time_ns;
	if (!scan->host[0])
		get_into(&json, object, "host", scan->host);
	for (size_t i = 0; i < get_length(devices); i++)
		take_device(scan, &json, get_item(&json, devices, i, json_type_object));
	for (size_t i = 0; i < get_length(list) && !json.failed; i++) {
		decode_connection(&json, &snapshot, get_item(&json, list, i, json_type_object));
		if (!json.failed)
			take_connection(scan, snapshot.connections,
					scan->time_ns - MIN(length_ns, scan->time_ns));
		snapshot_clear(&snapshot);
	}
	if (list && !json.failed)
		scan->ends->slack_ns = MAX(scan->ends->slack_ns, SKEW_NS + length_ns);
	json_object_put(object);
}

static bool matters(const char *line)
{
	return strstr(line, "\"attributes\"") || strstr(line, "\"ended\"");
}

static void stop_watching(void *open, void *scan)
{
	((struct open_end *)open)->seen->until_ns = ((struct scan *)scan)->time_ns ?: 1;
}

static void scan_file(struct qp_ends *ends, struct input *input)
{
	struct scan scan = { ends, .open.compare = compare_serials };
	struct input_line lines[2] = {};
	size_t count = 0;

	for (; input_read_line(input, &lines[count % 2], RECORDING_LINE_LIMIT) > 0; count++) {
		const char *text = lines[count % 2].text;

		if (!lines[count % 2].is_whole)
			break;
		if (!scan.host[0] || matters(text))
			take_line(&scan, text);
	}
	/* The last says until when the file goes. */
	if (count && !matters(lines[(count - 1) % 2].text))
		take_line(&scan, lines[(count - 1) % 2].text);
	index_each(&scan.open, stop_watching, &scan);
	index_destroy(&scan.open, free);
	index_destroy(&scan.words, free);
	free(lines[0].text);
	free(lines[1].text);
}

/* A pipe cannot be read twice. */
static void scan_files(struct other_ends *others)
{
	for (char *const *path = others->paths; *path; path++) {
		struct input input;
		struct stat status;

		if (!strcmp(*path, INPUT_STANDARD) || stat(*path, &status) ||
		    !S_ISREG(status.st_mode))
			continue;
		if (!input_open(&input, *path))
			scan_file(&others->ends, &input);
		input_close(&input);
	}
	others->were_read = true;
}

/* A recorder sees the QPs of its host that it does not record, but not all that they do. */
static void add_what_was_known(struct qp_end *end, const struct qp_end *known)
{
	if (end->local.qpn != known->local.qpn)
		return;
	end->stage = known->stage ?: end->stage;
	for (size_t i = 0; i < QP_ATTRIBUTES; i++)
		if (*qp_attribute_in(&end->attributes, i) == UNKNOWN)
			*qp_attribute_in(&end->attributes, i) =
				*qp_attribute_in(&known->attributes, i);
}

void other_ends_explain(struct other_ends *others, struct frame *frame)
{
	struct rdma_event *event = frame->snapshot.events;
	struct comparison *comparison = frame->kind == FRAME_EVENT ? event->comparison : NULL;
	struct qp_end known;

	if (!comparison || !others->paths[1])
		return;
	if (!others->were_read)
		scan_files(others);
	known = comparison->other;
	if (!qp_ends_find(&others->ends, (struct site){ frame->host, event->qp.device },
			  ns_of(event->time),
			  !comparison->has_other && mismatch_may_be_of_numbers(event->error),
			  comparison))
		return;
	add_what_was_known(&comparison->other, &known);
	mismatch_explain(event);
}

void other_ends_clear(struct other_ends *others)
{
	qp_ends_clear(&others->ends);
}
