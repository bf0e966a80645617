/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A count, and how well it is known. */
#ifndef MODEL_QUALITY_H
#define MODEL_QUALITY_H

#include <stdint.h>

/* From best to worst. */
enum accuracy {
	ACCURACY_EXACT,
	ACCURACY_ESTIMATED,
	ACCURACY_PARTIAL,
	ACCURACY_UNSEEN,
};

struct quality {
	enum accuracy accuracy;
	const char *note; /* unless exact: why, and what to do */
};

#define NOTE_MAP_FULL "a map was full and updates were lost; raise --max-qps"
#define NOTE_INCOMPLETE \
	"not every QP has been listed yet, so some may be missing; on a card, --max-queries sets the pace"
#define NOTE_SKIPPED "the kernel skipped a hook that had been interrupted or preempted"
#define NOTE_CALLS_LOST \
	"some calls were not counted, as a map was full or a hook was skipped; raise --max-qps"

struct tally {
	uint64_t wrs;
	uint64_t bytes;
};

/* The worse of the two, except that what is seen and what is unseen are together partial. */
void quality_merge(struct quality *group, const struct quality *member);

#endif
