/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The parts of the text reports. */
#ifndef VIEW_TEXT_H
#define VIEW_TEXT_H

#include "util/units.h"
#include "view/view.h"

void table_interval(const struct view *view, const struct snapshot *snapshot);
void table_totals(const struct view *view, const struct snapshot *sum);
void table_qps(const struct view *view, const struct snapshot *snapshot);

/* For top: the headings with some of the rows, and the notes on all of them. */
void table_print_part(const struct view *view, const struct snapshot *snapshot, size_t first,
		      size_t count);
void table_print_notes(const struct view *view, const struct snapshot *snapshot);

#define NOTE_SIZE 1024

void notes_print(const struct view *view, const struct snapshot *snapshot, bool idle_rows_too);
/* For the table: which rows are, or may be, the target of one-sided traffic. */
void notes_print_targets(const struct view *view, const struct snapshot *snapshot);
void notes_print_control(const struct view *view, const struct snapshot *snapshot,
			 bool traffic_too);
void notes_print_stalls(const struct view *view, const struct snapshot *snapshot);
void notes_print_latency(const struct view *view, const struct snapshot *snapshot,
			 struct quality (*quality_of)(const struct latency *latency));

/* Escapes the text for the terminal, and wraps it. Further lines are indented past the mark. */
void notes_print_wrapped(const struct view *view, const char *mark, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

void hist_print(const struct view *view, const struct snapshot *snapshot);
/* Prints one row's histograms of WRs and UCX calls, with no heading and no notes. */
void hist_print_wrs(const struct view *view, const struct row *row);
void hist_print_latency(const struct view *view, const struct row *row);
/* Prints one row's histograms, under a line that names their owner. */
void hist_print_row(const struct view *view, const struct row *row);

/* The report of `rdmasnoop ports`. */
void ports_print(const struct view *view, const struct snapshot *snapshot);
/* Under a table of owners: what the ports that were in use carried, and what no owner has. */
void ports_print_accounts(const struct view *view, const struct snapshot *snapshot);
void ports_explain_accounts(const struct view *view);
/* The view's chosen counters; else each non-zero one whose name, or port's name, has `part`. */
void ports_print_counters(const struct view *view, const struct snapshot *snapshot,
			  const char *part);
/* Why figures are missing or partial. Ports that have the same note share a line. */
void ports_print_notes(const struct view *view, const struct snapshot *snapshot);

/* These return `text`, which is "-" for what is not known. */
const char *ports_format_figure(char text[UNITS_SIZE], const struct port_figure *figure,
				enum unit unit, double seconds);
const char *ports_format_sum(char text[UNITS_SIZE], const struct port *port, enum port_sum sum,
			     double seconds);
const char *ports_format_rate(char text[UNITS_SIZE], const struct port *port);
/* What no owner accounts for in a direction: as a rate, and as a share of the port's bytes. */
const char *ports_format_unaccounted(char text[UNITS_SIZE], const struct port *port, int way,
				     double seconds);
const char *ports_format_unaccounted_share(char text[UNITS_SIZE], const struct port *port, int way);

/* Says how long the recordings are. Returns false if they have no interval. */
bool summary_print_period(const struct view *view, const struct snapshot *sum);
/* The rows must be sorted. */
void summary_print(const struct view *view, const struct snapshot *sum);

#endif
