/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Memory keys: the lkeys and rkeys of MRs. */
#ifndef CONNECTX_MKEY_H
#define CONNECTX_MKEY_H

#include "command.h"

enum access {
	LOCAL_READ,
	LOCAL_WRITE,
	REMOTE_READ,
	REMOTE_WRITE,
	REMOTE_ATOMIC,
};

struct mkey_range {
	u32 key, pd;
	enum access access;
	u64 address, length;
};

/* These return false if the key does not allow it. */
bool mkey_read(struct mkey_range range, u8 *data);
bool mkey_write(struct mkey_range range, const u8 *data);
/* Carries out a UMR WQE, given the segments that follow its control segment. */
bool mkey_modify(u32 key, const u8 *segments, size_t size);
void mkey_invalidate(u32 key);

enum status mkey_create(struct command *command);
enum status mkey_destroy(struct command *command);

#endif
