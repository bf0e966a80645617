/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The report of `rdmasnoop doctor`, in any format. */
#ifndef VIEW_DOCTOR_REPORT_H
#define VIEW_DOCTOR_REPORT_H

#include "model/doctor_report.h"
#include "view/view.h"

void doctor_report_print(const struct view *view, const struct doctor_report *report,
			 struct timespec time);

#endif
