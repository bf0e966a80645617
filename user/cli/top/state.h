/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What `top` shows, and the user's choices. It does not depend on the terminal. */
#ifndef CLI_TOP_STATE_H
#define CLI_TOP_STATE_H

#include "collect/collect.h"
#include "model/snapshot.h"
#include "model/window.h"
#include "view/view.h"

#define HISTORY_LENGTH 120

struct history {
	char name[PORT_NAME_SIZE];
	/* Oldest first: of bytes, or of packets where those are all there is; else UNKNOWN. */
	double rates[DIRECTIONS][HISTORY_LENGTH];
};

/* Starts as zeros. */
struct histories {
	struct history *items;
	size_t count;
};

/* Forgets the ports and GPUs that the interval does not have. */
void histories_extend(struct histories *histories, const struct snapshot *interval);
/* By port_name() or gpu_name(). */
const struct history *histories_find(const struct histories *histories, const char *name);

/* The sum that best shows a port's traffic in a direction. */
enum port_sum history_sum(const struct port *port, int way);

#define FILTER_SIZE 64
#define TOP_TABS 5

/* Enter goes down these. */
enum level {
	LEVEL_OWNERS,
	LEVEL_QPS, /* or peers */
	LEVEL_DETAIL,
};

enum pane {
	PANE_ROWS,
	PANE_COUNTERS,
	PANE_HELP,
};

struct top_state {
	enum collector_mode kind;
	const char *host;
	bool is_filtered; /* by the command line */

	struct window window;
	struct histories histories;
	struct snapshot failures; /* has only events */
	char remarks[1024]; /* lines, not escaped, on processes that are far from their NICs */

	enum pane pane;
	enum level level;
	enum group_key keys[LEVEL_DETAIL]; /* what a row is, at each level */
	/* A copy of the row that each level's cursor follows. With none, it stays at the top. */
	struct snapshot chosen[LEVEL_DETAIL];
	enum column sort;
	bool inverted;
	char filter[FILTER_SIZE];
	bool typing;
	bool paused;
	bool averaging;
	double span_seconds;
	uint64_t interval_ns;

	/* Derived from the members above. */
	struct snapshot shown;
	size_t cursor;
	/* Kept within bounds by the drawing, which alone knows how much there is room for. */
	size_t first_row;
	size_t first_line; /* of a pane that is only text */
	size_t page;
};

extern const enum group_key top_tabs[TOP_TABS];

void top_clear(struct top_state *state);
/* Takes an interval's events and, unless paused, its rows and ports. */
void top_take(struct top_state *state, struct snapshot *interval);
/* Works out what is shown, after any change. */
void top_arrange(struct top_state *state);

bool top_has_cursor(const struct top_state *state);
void top_choose(struct top_state *state, size_t row);
/* How the shown rows are to be printed. */
struct view top_view(const struct top_state *state, FILE *out, int width);
/* Whether a failure is of the chosen QP or peer, or of its owner or its device as a whole. */
bool top_is_concerned(const struct top_state *state, const struct rdma_event *event);

#endif
