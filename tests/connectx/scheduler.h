/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Which QPs' doorbell records are polled, and when. */
#ifndef CONNECTX_SCHEDULER_H
#define CONNECTX_SCHEDULER_H

#include "qp.h"

void scheduler_add(struct qp *qp);
void scheduler_remove(struct qp *qp);
/* Makes one poll pass, and returns the nanoseconds that may go by before the next. */
u64 scheduler_run(void);
/* These carry out all that has been posted and can be carried out now. */
void scheduler_flush(struct qp *qp);
void scheduler_flush_all(void);

#endif
