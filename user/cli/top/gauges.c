// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A port has a line for each direction. Where that is too many, the two go side by side. */
#include "cli/top/screen.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/top/pen.h"
#include "util/util.h"
#include "view/text.h"

#define LONGEST_NAME 16
#define MIN_GRAPHS 11

enum gauge {
	GAUGE_RATE,
	GAUGE_BAR,
	GAUGE_LOAD,
	GAUGE_SPARK,
	GAUGE_PACKETS,
	GAUGE_OTHER,
	GAUGE_SHARE,
	GAUGES,
};

struct layout {
	const struct top_state *state;
	const struct screen *screen;
	struct notes *notes;
	bool side_by_side;
	int name;
	int link;
	int widths[GAUGES]; /* the widths; zero: left out */
	int errors;
};

/* It can be above one: a bond reports the rate of a single link. */
static double load_of(const struct port *port, int way, double seconds)
{
	if (!port->sums[way].known || port->rate_bps == UNKNOWN)
		return UNKNOWN;
	return 8 * (double)port->sums[way].value / port_seconds(port, seconds) /
	       (double)port->rate_bps;
}

static void put_direction(struct pen *pen, const struct layout *layout, const struct port *port,
			  int way)
{
	char name[PORT_NAME_SIZE];
	const struct history *history =
		histories_find(&layout->state->histories, port_name(name, port));
	double seconds = layout->state->shown.seconds, load = load_of(port, way, seconds);
	enum style style = way == SUM_TX_BYTES ? STYLE_TX : STYLE_RX;
	enum port_sum sum = history_sum(port, way);
	const int *widths = layout->widths;
	char text[UNITS_SIZE];

	ports_format_sum(text, port, sum, seconds);
	if (sum >= DIRECTIONS && port->sums[sum].known)
		text_append(text, sizeof(text), "p/s");
	pen_put(pen, widths[GAUGE_RATE], true, STYLE_STRONG, text);
	ports_add_mark(layout->notes, port, mark_of_cell(text));
	pen_put_bar(pen, widths[GAUGE_BAR], style, load);
	pen_put_load(pen, widths[GAUGE_LOAD], load);
	pen_put_spark(pen, widths[GAUGE_SPARK], style, layout->screen, history->rates[way]);
	pen_put(pen, widths[GAUGE_PACKETS], true, STYLE_PLAIN,
		ports_format_sum(text, port, SUM_TX_PACKETS + way, seconds));
	if (widths[GAUGE_PACKETS])
		ports_add_mark(layout->notes, port, mark_of_cell(text));
	style = port_other_bytes(port, way) && !layout->state->is_filtered ? STYLE_WARNING :
									     STYLE_PLAIN;
	pen_put(pen, widths[GAUGE_OTHER], true, style,
		ports_format_other(text, port, way, seconds));
	pen_put(pen, widths[GAUGE_SHARE], true, style, ports_format_other_share(text, port, way));
	if (widths[GAUGE_SHARE])
		ports_add_other_traffic_mark(layout->notes, port, layout->state->is_filtered);
}

/* Drops and errors together, or else congestion. */
static void put_errors(struct pen *pen, const struct layout *layout, const struct port *port,
		       bool congestion)
{
	const struct port_figure *drops = &port->sums[SUM_DROPS];
	struct port_figure figure = port->sums[congestion ? SUM_CONGESTION : SUM_ERRORS];
	char text[UNITS_SIZE];

	if (!congestion)
		figure = (struct port_figure){ figure.value + drops->value,
					       figure.known || drops->known,
					       figure.partial || drops->partial };
	if (!layout->side_by_side)
		pen_put(pen, 4, false, STYLE_FAINT, congestion ? "cong" : "err");
	pen_put(pen, layout->errors, true,
		!figure.value ? STYLE_PLAIN :
		congestion    ? STYLE_WARNING :
				STYLE_ALARM,
		column_format(text, figure.known ? (double)figure.value : UNKNOWN,
			      figure.partial ? ACCURACY_PARTIAL : ACCURACY_EXACT, UNIT_COUNT, 1));
	ports_add_mark(layout->notes, port, mark_of_cell(text));
}

/* A port warns of a member that is down, as there may be no room for the member's line. */
static enum style style_of_link(const struct port *port)
{
	if (port->is_member ? port_has_no_link(port) : !port_is_active(port))
		return STYLE_ALARM;
	for (size_t i = 0; i < port->member_count; i++)
		if (port_has_no_link(&port->members[i]))
			return STYLE_WARNING;
	return STYLE_PLAIN;
}

static void draw_port(const struct layout *layout, const struct port *port, int y)
{
	enum style health = style_of_link(port);
	char name[PORT_NAME_SIZE], rate[UNITS_SIZE];
	const char *state = port->state[0] ? port->state : "-";
	struct pen pen = { y, 0 };

	ports_format_rate(rate, port);
	pen_put(&pen, layout->name, false, port->is_member ? STYLE_PLAIN : STYLE_STRONG,
		port_label(name, port));
	if (layout->side_by_side) {
		rate[strcspn(rate, "b")] = '\0';
		pen_put(&pen, layout->link, false, health, port_is_active(port) ? rate : state);
		for (int way = 0; way < DIRECTIONS; way++)
			put_direction(&pen, layout, port, way);
		put_errors(&pen, layout, port, false);
		return;
	}
	for (int way = 0; way < DIRECTIONS; way++) {
		pen = (struct pen){ y + way, layout->name + 1 };
		pen_put(&pen, layout->link, false, way ? health : STYLE_PLAIN, way ? state : rate);
		pen_put(&pen, 2, false, STYLE_PLAIN, way ? "RX" : "TX");
		put_direction(&pen, layout, port, way);
		put_errors(&pen, layout, port, way);
	}
}

static void draw_headings(const struct layout *layout, int y)
{
	const int *widths = layout->widths;
	bool beside = layout->side_by_side;
	struct pen pen = { y, 0 };

	terminal_put_line(y, STYLE_HEADING, "");
	pen_put(&pen, layout->name, false, STYLE_HEADING, "PORT");
	pen_put(&pen, layout->link, false, STYLE_HEADING, "LINK");
	pen.x += beside ? 0 : 3;
	for (int way = 0; way < (beside ? DIRECTIONS : 1); way++) {
		pen_put(&pen, widths[GAUGE_RATE], true, STYLE_HEADING,
			!beside ? "RATE" :
			way	? "RX" :
				  "TX");
		pen_put(&pen, widths[GAUGE_BAR], false, STYLE_HEADING, "OF LINK");
		pen_put(&pen, widths[GAUGE_LOAD], true, STYLE_HEADING, "");
		pen_put(&pen, widths[GAUGE_SPARK], false, STYLE_HEADING, "PAST");
		pen_put(&pen, widths[GAUGE_PACKETS], true, STYLE_HEADING, "PKT/s");
		pen_put(&pen, widths[GAUGE_OTHER], true, STYLE_HEADING, "OTHER");
		pen_put(&pen, widths[GAUGE_SHARE], true, STYLE_HEADING,
			widths[GAUGE_OTHER] ? "" : "OTHER");
	}
	if (beside)
		pen_put(&pen, layout->errors, true, STYLE_HEADING, "ERR");
}

/* The figures get their room first, the most useful first, and the graphs share the rest. */
static void share_width(struct layout *layout)
{
	static const struct {
		enum gauge gauge;
		int width;
		int graphs; /* that must be left for them */
	} wishes[] = { { GAUGE_RATE, 9, -100 },
		       { GAUGE_SHARE, 5, MIN_GRAPHS },
		       { GAUGE_LOAD, 4, 20 },
		       { GAUGE_OTHER, 9, 30 },
		       { GAUGE_PACKETS, 6, 30 } };
	int left = layout->screen->width + 1 - (layout->name + 1) - (layout->link + 1) -
		   (layout->errors + 1);
	int *widths = layout->widths;

	/* With a line for each direction, the labels of the direction and the errors take room. */
	left = (layout->side_by_side ? left / DIRECTIONS : left - 8) - 2;
	for (size_t i = 0; i < ARRAY_SIZE(wishes); i++) {
		if ((wishes[i].gauge < GAUGE_OTHER || layout->state->shown.has_accounts) &&
		    left - wishes[i].width - 1 >= wishes[i].graphs) {
			widths[wishes[i].gauge] = wishes[i].width;
			left -= wishes[i].width + 1;
		}
	}
	if (left < MIN_GRAPHS)
		return;
	widths[GAUGE_BAR] = MIN(MAX(left / 2, (int)strlen("OF LINK")), LONGEST_BAR);
	widths[GAUGE_SPARK] = MIN(left - widths[GAUGE_BAR], HISTORY_LENGTH);
}

static int width_of_name(const struct port *port)
{
	char name[PORT_NAME_SIZE], text[TEXT_ESCAPED_SIZE(PORT_NAME_SIZE)];

	text_escape(text, sizeof(text), port_label(name, port), TEXT_TERMINAL);
	return MIN(text_width(text), LONGEST_NAME);
}

static int compare_traffic(const void *first, const void *second)
{
	const struct port *a = *(struct port *const *)first, *b = *(struct port *const *)second;

	return COMPARE(b->sums[SUM_TX_PACKETS].value + b->sums[SUM_RX_PACKETS].value,
		       a->sums[SUM_TX_PACKETS].value + a->sums[SUM_RX_PACKETS].value) ?:
		       COMPARE(port_is_active(b), port_is_active(a)) ?:
			       port_compare(a, b);
}

static int compare_names(const void *a, const void *b)
{
	return port_compare(*(struct port *const *)a, *(struct port *const *)b);
}

/*
 * A QP's page is short of room, and needs only that QP's port. The members of bonds are shown if
 * everything then fits. Leaves those in the list, and returns how many there are.
 */
static size_t choose_ports(const struct top_state *state, const struct port **list, size_t count,
			   int room)
{
	const struct row *chosen = state->chosen[LEVEL_QPS].rows;
	const struct port *only = NULL;
	size_t kept = 0;

	if (state->pane == PANE_ROWS && state->level == LEVEL_DETAIL)
		only = snapshot_find_port(&state->shown, chosen->qp.device, chosen->qp.port);
	for (size_t i = 0; i < count; i++)
		if (only ? list[i] == only : !list[i]->is_member || (int)count < room)
			list[kept++] = list[i];
	return kept;
}

int gauges_draw(const struct top_state *state, const struct screen *screen, struct notes *notes,
		int y, int room)
{
	size_t listed;
	const struct port **list = snapshot_list_ports(&state->shown, &listed);
	int all = (int)choose_ports(state, list, listed, room);
	int count = all < room ? all : MAX(room - 2, 0);
	struct layout layout = { .state = state,
				 .screen = screen,
				 .notes = notes,
				 .side_by_side = DIRECTIONS * all >= room,
				 .name = (int)strlen("PORT"),
				 .errors = 5 };
	char text[PORT_NAME_SIZE];

	if (!list)
		return y;
	if (count < all) {
		qsort(list, all, sizeof(void *), compare_traffic);
		qsort(list, count, sizeof(void *), compare_names);
	}
	for (int i = 0; i < count; i++)
		layout.name = MAX(layout.name, width_of_name(list[i]));
	layout.link = layout.side_by_side ? 5 + (listed > state->shown.port_count) : 7;
	share_width(&layout);

	if (count)
		draw_headings(&layout, y++);
	for (int i = 0; i < count; i++, y += layout.side_by_side ? 1 : DIRECTIONS)
		draw_port(&layout, list[i], y);
	if (count < all && room) {
		snprintf(text, sizeof(text), "%d quieter ports do not fit; c has their counters",
			 all - count);
		terminal_put(y++, 0, STYLE_FAINT, text);
	}
	free(list);
	return y;
}
