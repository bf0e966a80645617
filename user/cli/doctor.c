// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop doctor */
#include <errno.h>

#include "cli/commands.h"
#include "cli/run.h"
#include "util/util.h"
#include "view/view.h"

int command_doctor(const struct options *options, struct view *view)
{
	struct doctor_report report = {};
	int err = doctor_examine(&report, &options->trace);

	if (!err) {
		doctor_report_print(view, &report, clock_wall());
		err = run_flush(view);
	}
	if (report.failed)
		err = -EOPNOTSUPP;
	doctor_report_clear(&report);
	return err;
}
