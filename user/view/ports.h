/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Ports as text. */
#ifndef VIEW_PORTS_H
#define VIEW_PORTS_H

#include "util/units.h"
#include "view/view.h"

/* The report of `rdmasnoop ports`. */
void ports_print(const struct view *view, const struct snapshot *snapshot);
/* Under a table of owners: what the ports that were in use carried, and what no owner has. */
void ports_print_accounts(const struct view *view, const struct snapshot *snapshot);
void ports_explain_accounts(const struct view *view);
/* Prints each non-zero counter whose name, or whose port's name, contains `part`. */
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

#endif
