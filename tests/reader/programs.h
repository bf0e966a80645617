/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The BPF programs that read mlx5's queues, built for the host. They read queues in the test's own
 * memory, and count in stand-ins for the kernel's maps.
 */
#ifndef READER_PROGRAMS_H
#define READER_PROGRAMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/depth.h"
#include "abi/mlx5.h"
#include "abi/reader.h"
#include "abi/sample.h"

struct host {
	uint64_t now_ns;
	/* Is called before each word that the programs read, so that a test can race with them. */
	void (*on_read)(void);
	/* Likewise before each use of a map. */
	void (*on_map)(void);
	/* Is called in place of the pause after a program has found a lock held. */
	void (*on_backoff)(void);
	/* Is told of all that is added to a cell. */
	void (*on_count)(const struct cell_key *key, struct cell added);
	uint64_t unpinned; /* an address in a page that is not pinned, or zero */
};

extern struct host host;

/* Forgets every QP and cell. */
void programs_clear(void);
/* As discovery does. */
void programs_add_qp(const struct qp_id *qp, const struct mlx5_places *places);
void programs_remove_qp(const struct qp_id *qp);

/* The hooks. `ends` is a reset or a destruction, and `at_rest` is false if it is by a kill. */
void programs_qp_enters(const struct qp_id *qp, enum verbs_qp_state entered);
void programs_qp_begins_to_end(const struct qp_id *qp);
void programs_qp_has_ended(const struct qp_id *qp, uint64_t began_ns, bool at_rest);
void programs_qp_ends(const struct qp_id *qp, bool at_rest);
void programs_cq_resized(uint64_t mm, uint64_t object, uint64_t address, uint32_t entries);
void programs_verbs_cq_of_devx_resized(uint64_t mm, uint64_t object);

/* As a program on another CPU does, to the lock of a QP or to that of its send CQ. */
void programs_set_lock(const struct qp_id *qp, bool of_cq, bool is_held);

/* What user space asks for. */
struct reader_request programs_ask(enum reader_command command, const struct qp_id *qp,
				   uint32_t qpn);
struct pass programs_pass(enum pass_kind kind, enum throttle throttle);
void programs_report(enum throttle throttle);
struct qp_sample programs_sample(const struct qp_id *qp, bool wants_profile);
void programs_sample_depths(void (*take)(void *context, const struct depth_sample *sample),
			    void *context);

void programs_each_cell(void (*take)(void *context, const struct cell_key *key, struct cell cell),
			void *context);
/* The sum of a QP's cells of one kind, and with one index unless that is ANY_INDEX. */
#define ANY_INDEX UINT32_MAX
struct cell programs_total(const struct qp_id *qp, uint32_t kind, uint32_t index);
/* A bit for each enum queue_fault that has been counted for the QP. */
uint32_t programs_faults(const struct qp_id *qp);
/* Whether a copy of a queue still holds anything. */
bool programs_keep_payload(void);
/* How many entries the programs' own maps have. */
size_t programs_entries(void);

#endif
