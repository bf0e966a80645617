/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reads one recording, a frame at a time, and logs whatever is wrong with it. */
#ifndef RECORDING_READER_H
#define RECORDING_READER_H

#include "model/command.h"
#include "model/snapshot.h"
#include "recording/hosts.h"
#include "recording/input.h"
#include "recording/json_get.h"

/* The recorders of a cluster all make the same remarks, and each is passed on once. */
struct remarks_heard {
	struct index texts;
	size_t repeats;
};

struct recording {
	struct input input;

	/* From its header. */
	const char *host;		 /* as `hosts` has it */
	double usual_seconds;		 /* 0 if the header does not say */
	struct recorded_command command; /* its last line adds the outcome */
	uint64_t boot_ns; /* when its monotonic clock was zero; 0 if the header does not say */
	bool synchronized;

	uint64_t damaged; /* lines that were left out, or are missing */
	bool is_silent;	  /* set it to log nothing about what follows the header */

	struct index *words;
	struct remarks_heard *heard; /* set it unless `is_silent` */
	struct hosts *hosts;	     /* learns the host and its addresses from the header */
	struct input_line line;
	uint64_t line_number;
	uint64_t first_damaged;
	uint64_t gaps; /* places where lines are missing; they count as damaged too */
	uint64_t first_gap;
	uint64_t last_number; /* that its recorder gave the latest line, or would have */
	uint64_t unreported;  /* damaged lines since the last interval */
	uint64_t end_ns;      /* of that interval */
	struct snapshot ports;
	struct gpu_list gpus;
	bool is_numbered;
	bool has_end;
	bool is_over;
};

/* Reads the header. An empty file gives -ENODATA and no message. Close it even after a failure. */
int recording_open(struct recording *recording, const char *path, struct index *words,
		   struct hosts *hosts);
void recording_close(struct recording *recording);
/* Fills all of the frame but its file. Returns false at the end. */
bool recording_read(struct recording *recording, struct frame *frame);

/* Whether the file starts as a recording does. Says nothing. */
bool recording_is_at(const char *path);

void decode_row(struct json_reader *json, struct snapshot *snapshot, json_object *object);
void decode_origin(struct json_reader *json, struct snapshot *snapshot, json_object *object);
void decode_event(struct json_reader *json, struct snapshot *snapshot, json_object *object);
void decode_port(struct json_reader *json, struct snapshot *snapshot, json_object *object);
void decode_connection(struct json_reader *json, struct snapshot *snapshot, json_object *object);
enum connection_scope decode_scope(struct json_reader *json, json_object *interval);
/* For an event or a connection. The snapshot keeps the texts of the owner's tags. */
void decode_identity(struct json_reader *json, struct snapshot *snapshot, json_object *object,
		     struct owner_identity *owner, struct qp_identity *qp);

#endif
