/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Prints who sent how much to whom. */
#ifndef VIEW_MATRIX_H
#define VIEW_MATRIX_H

#include "model/matrix.h"
#include "view/view.h"

/* `period` gives the time that the recordings span, and what was lost in it. */
void matrix_print(const struct view *view, const struct matrix *matrix,
		  const struct snapshot *period);
void matrix_print_text(const struct view *view, const struct matrix *matrix,
		       const struct snapshot *period);

#endif
