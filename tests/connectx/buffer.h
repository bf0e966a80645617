/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A queue's memory: pages that the command lists, or part of a DEVX umem. */
#ifndef CONNECTX_BUFFER_H
#define CONNECTX_BUFFER_H

#include "command.h"

/* An entry of a page list has flags below the address. */
#define PAGE_ADDRESS(entry) ((entry) & ~0xffULL)

struct buffer {
	u64 *pages;
	u64 count, offset;
	u32 shift;
};

/* The list runs to the command's end. Pages are 4 KiB << log_size, and `offset` is in 64ths of one.
 */
struct buffer buffer_from_list(const struct command *command, const u8 *list, u32 log_size,
			       u32 offset);
/* It has no pages if there is no such umem. */
struct buffer buffer_from_umem(u32 umem, u64 offset);
/* From the work queue context of an SQ or RMP. */
struct buffer buffer_from_wq(const struct command *command, const u8 *wq);
void buffer_free(struct buffer *buffer);
/* Valid to the end of a 4 KiB page. */
u8 *buffer_at(const struct buffer *buffer, u64 offset);

/* `address` is an offset if the record is in a umem. These return NULL if it cannot be there. */
u32 *doorbell_record(bool in_umem, u32 umem, u64 address);
u32 *doorbell_record_of_wq(const u8 *wq);

/* Where a doorbell record is, as the context in an answer to a query gives it. */
struct record_place {
	u32 umem;
	u64 address;
};

/* How much of that the firmware keeps to itself. What a card does is not documented. */
enum hiding {
	HIDE_NOTHING,
	HIDE_UMEM,
	HIDE_OFFSET /* as well; it gives the DMA address instead */
};

void doorbell_hide(enum hiding level);
/* The arguments are those of doorbell_record(). */
struct record_place doorbell_reveal(bool in_umem, u32 umem, u64 address);

enum status umem_create(struct command *command);
enum status umem_destroy(struct command *command);

#endif
