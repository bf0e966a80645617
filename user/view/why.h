/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The report of `rdmasnoop why`, in each of its formats. */
#ifndef VIEW_WHY_H
#define VIEW_WHY_H

#include "model/why/diagnosis.h"
#include "view/view.h"

void why_print_text(const struct view *view, const struct diagnosis *diagnosis);
void why_print_json(const struct view *view, const struct diagnosis *diagnosis,
		    struct timespec time);
void why_print_dot(const struct view *view, const struct diagnosis *diagnosis);

/* The verdict's sentence, such as "rank 2 is stopped". Returns `text`. */
const char *why_claim(char text[EVIDENCE_SIZE], const struct diagnosis *diagnosis);
/* What to do about a suspect. Returns `text`. */
const char *why_advice(char text[EVIDENCE_SIZE], const struct suspect *suspect);

#endif
