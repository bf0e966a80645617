// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Printing the events of Chrome's trace format, which Perfetto opens. */
#include "view/timeline.h"

#include <inttypes.h>

#include "util/util.h"
#include "view/json_put.h"

/* Perfetto drops an event with a negative time, so what began earlier begins at zero. */
static uint64_t since_base(const struct chrome *chrome, uint64_t ns)
{
	return (int64_t)ns > chrome->base_ns ? ns - chrome->base_ns : 0;
}

/* A double has too few digits for the nanoseconds since 1970. */
static void put_microseconds(json_object *event, const char *name, uint64_t ns)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRIu64 ".%03" PRIu64, ns / 1000, ns % 1000);
	put(event, name, must_have(json_object_new_double_s(0, text)));
}

static json_object *new_event(const char *phase, const char *name, struct chrome_track track)
{
	json_object *event = new_object();

	put_text(event, "ph", phase);
	put_text(event, "cat", "rdmasnoop");
	put_text(event, "name", name);
	put_number(event, "pid", track.pid);
	put_number(event, "tid", track.tid);
	return event;
}

static void print(struct chrome *chrome, json_object *event, json_object *arguments)
{
	put(event, "args", arguments);
	fprintf(chrome->out, "%s\n%s", chrome->needs_comma ? "," : "", format_object(event));
	chrome->needs_comma = true;
	json_object_put(event);
}

void chrome_name(struct chrome *chrome, const char *kind, struct chrome_track track,
		 const char *name)
{
	json_object *arguments = new_object();

	put_text(arguments, "name", name);
	print(chrome, new_event("M", kind, track), arguments);
}

void chrome_counter(struct chrome *chrome, int64_t pid, const char *name, uint64_t time_ns,
		    const char *unit, json_object *value)
{
	json_object *event = new_event("C", name, (struct chrome_track){ pid, pid }),
		    *arguments = new_object();

	put_microseconds(event, "ts", since_base(chrome, time_ns));
	put(arguments, unit, value);
	print(chrome, event, arguments);
}

void chrome_instant(struct chrome *chrome, struct chrome_track track, const char *name,
		    uint64_t time_ns, json_object *arguments)
{
	json_object *event = new_event("i", name, track);

	put_microseconds(event, "ts", since_base(chrome, time_ns));
	put_text(event, "s", "t");
	print(chrome, event, arguments);
}

void chrome_slice(struct chrome *chrome, struct chrome_track track, const char *name,
		  uint64_t start_ns, uint64_t end_ns, json_object *arguments)
{
	json_object *event = new_event("X", name, track);

	put_microseconds(event, "ts", since_base(chrome, start_ns));
	put_microseconds(event, "dur", since_base(chrome, end_ns) - since_base(chrome, start_ns));
	print(chrome, event, arguments);
}
