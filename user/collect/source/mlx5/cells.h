/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Turns the cells that the reader counts in into a QP's own cells, coverage and reasons. No I/O. */
#ifndef COLLECT_SOURCE_MLX5_CELLS_H
#define COLLECT_SOURCE_MLX5_CELLS_H

#include "abi/reader.h"
#include "collect/registry/qp.h"

/* Call it before the cells are taken, if outstanding WRs are wanted. A cell says if there are any.
 */
void reader_cells_begin(struct qp *qp, uint64_t now_ns);
/*
 * Takes a cell as the `counts` map now has it. What it has gained is dropped unless the reader is
 * what counts the QP's `sends`, or its `receives`. Returns the bit of any fault that it shows.
 */
uint32_t reader_cell_take(struct qp *qp, const struct cell_key *key, struct cell now, bool sends,
			  bool receives);

#endif
