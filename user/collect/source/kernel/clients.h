/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The storage clients in the kernel whose registrations show all of their one-sided traffic. */
#ifndef COLLECT_SOURCE_KERNEL_CLIENTS_H
#define COLLECT_SOURCE_KERNEL_CLIENTS_H

#include <stdbool.h>

/* Whether the ULP with this name, in its brackets, registers memory anew for each I/O. */
bool client_registers_io(const char *comm);

#endif
