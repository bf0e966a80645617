/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The parts of the text reports. */
#ifndef VIEW_TEXT_H
#define VIEW_TEXT_H

#include "util/units.h"
#include "view/grid.h"
#include "view/notes.h"
#include "view/view.h"

void table_interval(const struct view *view, const struct snapshot *snapshot);
void table_totals(const struct view *view, const struct snapshot *sum);
void table_qps(const struct view *view, const struct snapshot *snapshot);

void hist_print(const struct view *view, const struct snapshot *snapshot);
/* Prints one row's histograms of WRs and UCX calls, with no heading and no notes. */
void hist_print_wrs(const struct view *view, const struct row *row);
void hist_print_latency(const struct view *view, const struct row *row);
/* Adds the marks that those two print. */
void hist_add_marks(struct notes *notes, const struct view *view, const struct row *row,
		    enum measure measure);
/* Prints one row's histograms, under a line that names their owner. */
void hist_print_row(const struct view *view, const struct row *row);

/* The report of `rdmasnoop ports`. */
void ports_print(const struct view *view, const struct snapshot *snapshot);
/* For a table of owners: the ports that carried much that no row has. The grid may stay empty. */
void ports_lay_out_other_traffic(struct grid *grid, struct notes *notes, const struct view *view,
				 const struct snapshot *snapshot);
/* Adds the mark of that traffic, if the port has much. */
void ports_add_other_traffic_mark(struct notes *notes, const struct port *port, bool is_filtered);
/* The view's chosen counters; else each non-zero one whose name, or port's name, has `part`. */
void ports_print_counters(const struct view *view, const struct snapshot *snapshot,
			  const char *part);
void ports_add_mark(struct notes *notes, const struct port *port, char mark);
/* Adds the marks of the ports' first `sums` sums, or with zero those of their counters. */
void ports_add_marks(struct notes *notes, const struct snapshot *snapshot, int sums);

/* These return `text`. */
const char *ports_format_figure(char text[UNITS_SIZE], const struct port *port, enum port_sum sum,
				enum unit unit, double seconds);
const char *ports_format_sum(char text[UNITS_SIZE], const struct port *port, enum port_sum sum,
			     double seconds);
const char *ports_format_rate(char text[UNITS_SIZE], const struct port *port);
/* port_other_bytes(): as a rate, and as a share of the port's bytes. */
const char *ports_format_other(char text[UNITS_SIZE], const struct port *port, int way,
			       double seconds);
const char *ports_format_other_share(char text[UNITS_SIZE], const struct port *port, int way);

/* Says how long the recordings are. Returns false if they have no interval. */
bool totals_print_period(const struct view *view, const struct snapshot *sum);
/* The rows must be sorted. */
void totals_print(const struct view *view, const struct snapshot *sum);

#endif
