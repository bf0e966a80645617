/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* How well a figure is known, and why. All verdicts on accuracy are made in quality.c. */
#ifndef MODEL_QUALITY_H
#define MODEL_QUALITY_H

#include <stdbool.h>

/* From best to worst. */
enum accuracy {
	ACCURACY_EXACT,
	ACCURACY_ESTIMATED,
	ACCURACY_PARTIAL,
	ACCURACY_UNSEEN,
};

/* What a reason does to a figure, from best to worst. */
enum effect {
	EFFECT_NONE,
	EFFECT_UNCERTAIN,
	EFFECT_TOO_HIGH,
	EFFECT_SAMPLED,
	EFFECT_TOO_LOW,
	EFFECT_UNSEEN,
};

enum reason {
#define DEFINE_REASON(code, effect, text, fix) REASON_##code,
#include "model/reasons.def"
#undef DEFINE_REASON
	REASON_COUNT,
};

/* A bit for each reason. */
typedef unsigned __int128 reason_set __attribute__((aligned(8)));
#define REASON(code) ((reason_set)1 << REASON_##code)
/* These mostly lose polls, which run in softirqs, and few posts. */
#define REASONS_OF_SKIPS (REASON(hook_skipped) | REASON(kprobe_misses))

struct quality {
	reason_set reasons; /* none if it is exact */
	const char *note;   /* the main reason and its fix, in words; it is never freed */
	enum accuracy accuracy;
};

/* For figures that this command does not count. They need no note. */
#define QUALITY_NOT_COLLECTED                                \
	{                                                    \
		REASON(not_collected), NULL, ACCURACY_UNSEEN \
	}

/* The verdict. A figure is unseen unless a source asserts that it is `covered`. */
struct quality quality_judge(bool covered, reason_set reasons);
/* The worse of the two, except that what is seen and what is unseen are together partial. */
void quality_merge(struct quality *group, const struct quality *member);
/* Adds reasons to a figure that has been judged. One that is unseen stays as it is. */
void quality_lower(struct quality *quality, reason_set reasons);
/* The quality of a port's bytes when they stand in for an unseen owner's. */
struct quality quality_from_port(const struct quality *unseen);

bool reasons_have_effect(reason_set reasons, enum effect effect);
/* NULL if there are none. */
const char *reasons_note(reason_set reasons);
const char *reason_code(enum reason reason);
/* The set of that one reason; `unspecified` for a code that is not known. */
reason_set reason_from_code(const char *code);

#endif
