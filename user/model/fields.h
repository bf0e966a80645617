/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The table of a row's fields (model/fields.def), and the one way in which rows are merged. */
#ifndef MODEL_FIELDS_H
#define MODEL_FIELDS_H

#include "model/row.h"

enum field_id {
#define FIELD(id, ...) FIELD_##id,
#define DERIVED(id, ...) FIELD_##id,
#define QUALITY(id, ...) FIELD_##id,
#include "model/fields.def"
	FIELD_COUNT,
};

/* The reports, in JSON and CSV, that have a field. */
enum field_output {
	IN_INTERVAL = 1, /* and so in recordings too */
	IN_TOTALS = 2,
	IN_QPS = 4,
	IN_HIST = 8,
	IN_EVENT = 16,	   /* events have an owner and a QP too */
	IN_RECORDING = 32, /* only there, and left out while it is zero or false */
	IN_BOTH = IN_INTERVAL | IN_TOTALS,
	IN_ALL = IN_BOTH | IN_QPS | IN_HIST | IN_EVENT,
};

/* Sets of fields that are merged together, or left alone together. */
enum row_part {
	PART_OWNER = 1,
	PART_QP = 2,
	PART_TRAFFIC = 4,
	PART_PROGRESS = 8,
	PART_CONTROL = 16,
	PART_UCX = 32,
	PART_LATENCY = 64,
	PARTS_ALL = 127,
};

enum field_type {
	FIELD_IS_IRREGULAR,
	FIELD_IS_COUNT,	  /* uint64_t */
	FIELD_IS_NUMBER,  /* int64_t, which may be UNKNOWN */
	FIELD_IS_SECONDS, /* double, which may be UNKNOWN */
	FIELD_IS_PEAK,	  /* float, in bytes a second */
	FIELD_IS_FLAG,
	FIELD_IS_WORD, /* a constant text, or NULL */
	FIELD_IS_TEXT, /* an array of characters */
	FIELD_IS_PSNS,
	FIELD_IS_ERROR,
	FIELD_IS_QUALITY,
};

/* Merges one field. Its arguments point to that member in two rows. */
typedef void merge_rule(void *sum, const void *more);

struct row_field {
	const char *name;
	const char *note_name; /* these two are only for a quality */
	const char *reasons_name;
	unsigned int outputs;
	enum row_part part;
	enum field_type type;
	size_t offset;
	size_t size; /* zero if it is derived */
	uint64_t (*derive)(const struct row *row);
	enum accuracy (*accuracy)(const struct row *row); /* NULL: it is always exact */
	merge_rule *across_members;
	merge_rule *across_time; /* NULL: the latest interval's value stands */
};

extern const struct row_field row_fields[FIELD_COUNT];
/* Only the names of these qualities, which are not themselves members of a row. */
extern const struct row_field ucx_quality_names, latency_quality_names;

#define FIELD_NAME_SIZE 64
/* Returns the field's own name, and gives that of the object that it is in, or "". */
const char *field_split_name(enum field_id id, char parent[FIELD_NAME_SIZE]);
/* The member of `row` that holds the field. */
void *field_in(const struct row *row, enum field_id id);
enum accuracy field_accuracy(const struct row *row, enum field_id id);
/* For a field that is a count, or PSNs. */
uint64_t field_count(const struct row *row, enum field_id id);
/* For any numeric field. */
double field_value(const struct row *row, enum field_id id);

/* How the row that is merged in relates to the sum. */
enum merge_axis {
	MERGE_MEMBER, /* it is another member of the group, in the same interval */
	MERGE_EARLIER,
	MERGE_LATER,
};

/* Merges these `parts` of a row into the sum, which may then point to the row's tags. */
void row_merge(struct row *sum, const struct row *row, unsigned int parts, enum merge_axis axis);
/* Blanks those fields, of these `parts`, that hold for one interval only. */
void row_reset_gauges(struct row *row, unsigned int parts);

#endif
