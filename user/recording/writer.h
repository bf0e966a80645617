/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turns snapshots into a recording's lines, leaving out what is idle. */
#ifndef RECORDING_WRITER_H
#define RECORDING_WRITER_H

#include <json.h>
#include <stdio.h>

#include "model/driver.h"
#include "model/snapshot.h"

/* For the caller to add to, and to release. */
json_object *header_describe(const char *host, const struct device_summary *devices, size_t count);

/* Each is for the caller to release. */
json_object *encode_row(const struct row *row);
json_object *encode_origin(const struct origin *origin);
json_object *encode_event(const struct rdma_event *event, const char *host);
json_object *encode_ports(const struct snapshot *snapshot);
json_object *encode_connection(const struct connection *connection);
void encode_scope(json_object *interval, enum connection_scope scope);
/* Removes the members that are null or empty lists. Returns the object. */
json_object *encode_without_nulls(json_object *object);

/* Starts as zeros, but for the host. */
struct writer {
	const char *host;
	uint64_t lines; /* so far; each has its number, so that a missing one is noticed */
	/* Of the latest interval. */
	struct index summaries;
	struct index connections;
	char *ports;
	char *gpus;
};

/* Releases the object. */
void writer_print_line(struct writer *writer, FILE *out, json_object *object);
/* The interval, and then its events. */
void writer_print_interval(struct writer *writer, FILE *out, const struct snapshot *snapshot);
void writer_print_remark(struct writer *writer, FILE *out, const char *text);
/* `status` is the command's, as wait(2) gives it, or NULL. */
void writer_print_end(struct writer *writer, FILE *out, const int *status);
void writer_clear(struct writer *writer);

#endif
