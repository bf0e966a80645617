/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* All that `top` shows, and what the user has chosen of it. It knows nothing of the terminal. */
#ifndef TOP_BOARD_H
#define TOP_BOARD_H

#include "model/window.h"
#include "top/trail.h"
#include "trace/feed.h"
#include "view/view.h"

#define FILTER_SIZE 64
#define BOARD_TABS 5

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

struct board {
	enum feed_kind kind;
	const char *host;
	bool is_filtered; /* by the command line */

	struct window window;
	struct trails trails;
	struct snapshot failures; /* has only incidents */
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

	/* What follows from all that. */
	struct snapshot shown;
	size_t cursor;
	/* Kept within bounds by the drawing, which alone knows how much there is room for. */
	size_t first_row;
	size_t first_line; /* of a pane that is only text */
	size_t page;
};

extern const enum group_key board_tabs[BOARD_TABS];

void board_clear(struct board *board);
/* Takes what it wants of an interval. */
void board_take(struct board *board, struct snapshot *interval);
/* Works out what is shown, after any change. */
void board_arrange(struct board *board);

bool board_has_cursor(const struct board *board);
void board_choose(struct board *board, size_t row);
/* How the shown rows are to be printed. */
struct view board_view(const struct board *board, FILE *out, int width);
/* Whether a failure is of the chosen QP or peer, or of its owner or its device as a whole. */
bool board_is_concerned(const struct board *board, const struct incident *incident);

#endif
