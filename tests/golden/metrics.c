// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Prints the page that `rdmasnoop serve` would have after the intervals of these recordings. */
#include <stdlib.h>

#include "recording/replay.h"
#include "view/prometheus.h"

int main(int count, char **words)
{
	struct series_set set = { .by = { { BY_CONTAINER, BY_POD, BY_JOB }, 3 },
				  .labels_of = prometheus_labels,
				  .limit = 500,
				  .expire_seconds = 300 };
	const struct filter everything = {};
	struct replay *replay;
	struct frame frame;

	if (count < 2 || replay_open(&replay, words + 1, &everything, REPLAY_TO_LIST))
		return EXIT_FAILURE;
	series_init(&set);
	while (replay_next(replay, &frame)) {
		if (frame.kind == FRAME_INTERVAL)
			series_add(&set, &frame.snapshot);
		snapshot_clear(&frame.snapshot);
	}
	prometheus_print(stdout, &set);
	series_clear(&set);
	replay_close(replay);
	return EXIT_SUCCESS;
}
