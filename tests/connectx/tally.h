/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The model's own count of what each QP did, against which tests check rdmasnoop. */
#ifndef CONNECTX_TALLY_H
#define CONNECTX_TALLY_H

#include "wqe.h"

struct tally {
	const char *type;
	u32 number; /* the firmware's, which differs from the QPN for QP 0 and QP 1 */
	u32 uid, peer;
	bool devx, destroyed;
	u64 wrs[KINDS], bytes[KINDS];
	u64 wqebbs, sq_psns, rq_psns;
	u64 errors, flushes; /* CQEs in error, on either queue */
	u64 abandoned;	     /* WRs still in the send queue when the QP was reset or destroyed */
};

/* The tally outlives its QP. QPs that have the same QPN in turn add to the same one. */
struct tally *tally_open(u32 qpn);
void tally_forget_destroyed(void);
/* A JSON array. */
void tally_print(FILE *file);

#endif
