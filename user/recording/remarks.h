/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Keeps rdmasnoop's messages off the recorded command's stderr. They go into the recording. */
#ifndef RECORDING_REMARKS_H
#define RECORDING_REMARKS_H

/* From now on, log_line() prints nothing. */
void remarks_hold(void);
/* The oldest that is held, to be freed, or NULL. */
char *remarks_take(void);
/* After a failure: prints the last, which explains it, with `more` at its end. Holds no longer. */
void remarks_explain(const char *more);

#endif
