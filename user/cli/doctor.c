// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* rdmasnoop doctor */
#include <errno.h>

#include "cli/commands.h"
#include "cli/run.h"
#include "doctor/doctor.h"
#include "util/util.h"
#include "view/checkup.h"

int command_doctor(const struct options *options, struct view *view)
{
	struct checkup checkup = {};
	int err = doctor_examine(&checkup, &options->trace);
	struct timespec now;

	if (!err) {
		now = clock_wall();
		checkup_print(view, &checkup, now);
		err = run_flush(view);
	}
	if (checkup.failed)
		err = -EOPNOTSUPP;
	checkup_clear(&checkup);
	return err;
}
