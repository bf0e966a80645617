// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "view/notes.h"

#include <inttypes.h>
#include <string.h>

#include "util/util.h"

/* More than there are notes to give. */
#define MAX_NOTES 64

struct printed {
	struct quality notes[MAX_NOTES];
	size_t count;
};

static void print_wrapped(const struct view *view, const char *mark, const char *text)
{
	size_t room = view->width - 2;

	for (; *text; mark = " ") {
		size_t length = strlen(text);

		if (length > room) {
			const char *space = memrchr(text, ' ', room + 1);

			length = space ? (size_t)(space - text) : room;
		}
		fprintf(view->out, "%s %.*s\n", mark, (int)length, text);
		text += length + strspn(text + length, " ");
	}
}

static void print_once(const struct view *view, struct printed *printed, struct quality quality)
{
	if (!quality.note || printed->count == MAX_NOTES)
		return;
	for (size_t i = 0; i < printed->count; i++)
		if (printed->notes[i].accuracy == quality.accuracy &&
		    !strcmp(printed->notes[i].note, quality.note))
			return;
	printed->notes[printed->count++] = quality;
	print_wrapped(view,
		      quality.accuracy == ACCURACY_UNSEEN ? "-" : column_mark(quality.accuracy),
		      quality.note);
}

static void print_status(const struct view *view, const struct row *row)
{
	static const char *const reasons[][2] = {
		{ STATUS_NO_DEVICE,
		  "it sees no device under /dev/infiniband; if it is in a container, pass the devices in" },
		{ STATUS_NOT_OPENED, "it has not opened an RDMA device" },
		{ STATUS_NO_QPS, "it has an RDMA device open, but no QP on it" },
	};
	char comm[CELL_SIZE], text[CELL_SIZE + 192];

	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++) {
		if (row->owner.pid == UNKNOWN || !row->rdma_status ||
		    strcmp(row->rdma_status, reasons[i][0]) != 0)
			continue;
		column_cell(comm, COLUMN_COMM, row, 1);
		snprintf(text, sizeof(text), "%" PRId64 " (%s) has no QPs: %s", row->owner.pid,
			 comm, reasons[i][1]);
		print_wrapped(view, "*", text);
	}
}

void notes_print(const struct view *view, const struct snapshot *snapshot, bool idle_rows_too)
{
	struct printed printed = {};
	char text[128];

	for (size_t i = 0; i < snapshot->count; i++) {
		if (idle_rows_too || !row_is_idle(&snapshot->rows[i])) {
			print_status(view, &snapshot->rows[i]);
			print_once(view, &printed, snapshot->rows[i].sends);
			print_once(view, &printed, snapshot->rows[i].receives);
		}
	}
	if (snapshot->lost) {
		snprintf(text, sizeof(text), "%" PRIu64 " updates were lost", snapshot->lost);
		print_wrapped(view, "!", text);
	}
}
