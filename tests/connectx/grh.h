/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The network header that the receiver of a datagram gets. */
#ifndef CONNECTX_GRH_H
#define CONNECTX_GRH_H

#include "wqe.h"

/* Fills GRH_BYTES, and returns the CQE's flags that describe them. */
u8 grh_write(u8 *grh, const struct address_vector *av, u32 length);

#endif
