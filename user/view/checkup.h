/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The report of `rdmasnoop doctor`, in any format. */
#ifndef VIEW_CHECKUP_H
#define VIEW_CHECKUP_H

#include "model/checkup.h"
#include "view/view.h"

void checkup_print(const struct view *view, const struct checkup *checkup, struct timespec time);

#endif
