/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The updates that wait for the main loop: the programs', in the BPF ring buffer, and netlink's.
 * They are applied in the order of their times. That order matters, because an answer about a QP
 * that had been destroyed by then may be about another QP with the same number.
 */
#ifndef COLLECT_DISCOVERY_UPDATE_QUEUE_H
#define COLLECT_DISCOVERY_UPDATE_QUEUE_H

#include "collect/registry/update.h"
#include "host/bpf/records.h"

/* Set the first member, and leave the rest zero. */
struct update_queue {
	struct registry *registry; /* to which they are applied */

	struct records *records; /* NULL without BPF */
	struct update *answers;
	size_t count;
	size_t taken;
};

int update_queue_open_ring(struct update_queue *queue);
void update_queue_clear(struct update_queue *queue);

/* Adds an update from user space, and gives it the present time unless it has one. */
void update_queue_add(struct update_queue *queue, const struct update *update);
/* The same for a QP that user space describes as the programs would. */
void update_queue_add_described(struct update_queue *queue, const struct kernel_update *described);
/* Applies all the updates that are waiting. */
void update_queue_read(struct update_queue *queue);
/* Applies one record of the ring buffer, after the answers that are older. */
void update_queue_take_record(struct update_queue *queue, const void *record, size_t size);

#endif
