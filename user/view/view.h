/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Prints snapshots in every format. Nothing under view/ depends on BPF or on the host. */
#ifndef VIEW_VIEW_H
#define VIEW_VIEW_H

#include <stdio.h>

#include "model/command.h"
#include "model/doctor_report.h"
#include "model/group.h"
#include "model/topology.h"
#include "view/column.h"

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_CSV,
	FORMAT_DOT,	 /* of `topo` and `why` */
	FORMAT_MOONCAKE, /* of `topo` */
	FORMAT_PERFETTO, /* of `report` */
};

/* Which columns the table has. */
enum table_view {
	TABLE_TRAFFIC,
	TABLE_CONTROL,
	TABLE_STALLS,
	TABLE_LATENCY,
	TABLE_TOTALS, /* of recordings */
};

struct view {
	FILE *out;
	enum format format;
	struct grouping by;
	enum table_view table_view;
	enum measure measure; /* of hist */
	enum column sort;
	bool show_idle;		     /* in text; the other formats always do */
	bool is_verbose;	     /* in text: with every column, port and note in full */
	bool names_processes;	     /* the user chose the processes, so PID may be left out */
	bool hides_helpers;	     /* in text: processes with no QP, as long as another has one */
	bool hides_ports;	     /* `ports` shows only the GPUs */
	bool is_filtered;	     /* some owners may have no row */
	bool adds_latency;	     /* to the table of traffic, where there is room */
	bool is_rapid;		     /* its clock shows milliseconds */
	const char *const *counters; /* chosen with --counter */
	size_t counter_count;
	const struct recorded_command *commands; /* for the totals of recordings */
	size_t command_count;
	int width;
	const char *host; /* NULL for the totals of several */
	bool has_hosts;	  /* the report covers several hosts */
	bool started;	  /* something has been printed */
};

/* These sort the snapshot's rows, which must be grouped already, and print them. */
void view_interval(struct view *view, struct snapshot *snapshot);
void view_hist(struct view *view, struct snapshot *snapshot);
/* With the ports and the failures. */
void view_totals(struct view *view, struct snapshot *sum);
void view_qps(struct view *view, struct snapshot *snapshot);
/* Prints the snapshot's events. */
void view_events(struct view *view, const struct snapshot *snapshot);
void view_ports(struct view *view, const struct snapshot *snapshot);

/* The line that starts a text report. The caption may be empty. */
void view_print_clock(const struct view *view, const struct snapshot *snapshot,
		      const char *caption);

void doctor_report_print(const struct view *view, const struct doctor_report *report,
			 struct timespec time);

/* A host's topology, in each of its formats. */
typedef void topo_print_fn(const struct view *view, const struct topology *topology);
topo_print_fn topo_print_text, topo_print_json, topo_print_mooncake, topo_print_dot;

#endif
