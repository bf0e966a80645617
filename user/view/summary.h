/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What `report` prints first: one screen, however large the job. */
#ifndef VIEW_SUMMARY_H
#define VIEW_SUMMARY_H

#include "model/qp_states.h"
#include "model/why/diagnosis.h"
#include "view/view.h"

struct summary {
	struct snapshot *sum;
	size_t hosts;
	bool has_loose_clock;
	bool is_incomplete; /* some recording is damaged or cut off */
	uint64_t failures;
	bool lacks_events; /* some were lost */
	const struct diagnosis *diagnosis;
	struct ending ending;
	char *const *paths; /* NULL ends them */
	bool is_filtered;
};

/* Sorts the rows, and prints at most 23 lines. */
void summary_print(const struct view *view, const struct summary *summary);

/* Its labeled lines. The first failure's hint is cut to that many lines. */
void summary_print_facts(const struct view *view, const struct summary *summary, size_t hint_lines);
void summary_print_next(const struct view *view, const struct summary *summary);

/* As "7s on gpu-07, from DATE". `hosts` is zero if their number is not known. */
void totals_describe_period(char *text, size_t size, const struct view *view,
			    const struct snapshot *sum, size_t hosts);
/* The table of some ports' totals, without its notes. */
void totals_print_ports(const struct view *view, const struct snapshot *ports);
/* Whether any of the port's counters moved. */
bool totals_has_port(const struct port *port);
/* Sorts the rows of each QP as it last was, which must be grouped already, and prints them. */
void totals_print_stalls(const struct view *view, struct snapshot *qps,
			 const struct ending *ending);

#endif
