/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The latest state of each QP of some recordings. A recording has no row for an idle QP, which is
 * what a hung job's are, so this carries each one forward from its connection's last record.
 */
#ifndef MODEL_QP_STATES_H
#define MODEL_QP_STATES_H

#include "model/snapshot.h"

/* Starts as zeros. */
struct qp_states {
	struct file_states **files;
	size_t file_count;
	struct snapshot texts;
};

enum symptom {
	SYMPTOM_STOPPED, /* this one counts processes, and the others count QPs */
	SYMPTOM_FAILED,
	SYMPTOM_NO_COMPLETION,
	SYMPTOM_NO_DATA, /* for credits that it gave */
	SYMPTOMS,
};

/* What was wrong, or had waited for a second or more, when the recordings ended. */
struct ending {
	struct sufferers {
		size_t count;
		double seconds;			    /* the longest wait */
		const struct owner_identity *owner; /* that had it; it points into the states */
	} of[SYMPTOMS];
	/* No process had a connection left, so each QP is taken as it was before it ended. */
	bool is_after_exit;
	bool lacks_idle_qps; /* some recording has no connections */
};

/* Frames of one file must come in their order. */
void qp_states_add(struct qp_states *states, const struct frame *frame);
/* Gives the interval that was added last a row for each idle connected QP. */
void qp_states_fill(const struct qp_states *states, struct frame *frame);
/* Adds a row for each QP as it was at the end of its recording, unless `snapshot` is NULL. */
struct ending qp_states_finish(const struct qp_states *states, struct snapshot *snapshot);
void qp_states_clear(struct qp_states *states);

#endif
