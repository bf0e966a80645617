/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The network header that the receiver of a datagram gets. */
#ifndef CONNECTX_GRH_H
#define CONNECTX_GRH_H

#include "wqe.h"

/* The entry of the sender's GID table that the address vector chooses: a roce_addr_layout. */
const u8 *grh_source(const struct address_vector *av);
/* Fills GRH_BYTES, and returns the CQE's flags that describe them. */
u8 grh_write(u8 *grh, const u8 *entry, const struct address_vector *av, u32 length);

#endif
