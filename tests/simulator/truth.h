/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the job was and what struck it, as one line of JSON. */
#ifndef SIMULATOR_TRUTH_H
#define SIMULATOR_TRUTH_H

void truth_print(void);

#endif
