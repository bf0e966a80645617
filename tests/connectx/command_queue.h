/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The initialisation segment at the start of BAR 0, and the command queue that it points to. */
#ifndef CONNECTX_COMMAND_QUEUE_H
#define CONNECTX_COMMAND_QUEUE_H

#include "util.h"

u32 segment_read(u64 offset);
void segment_write(u64 offset, u32 value);
/* Completes the delayed commands that are due by `time`. Returns when the next is, or NEVER. */
u64 command_queue_complete(u64 time);
/* Gives the answers to one command that are being held. */
void command_queue_release(long opcode);
u32 command_queue_count_delayed(void);

#endif
