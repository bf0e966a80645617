/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The server's side of vfio-user, by which QEMU reaches the PCI function. */
#ifndef CONNECTX_VFIO_H
#define CONNECTX_VFIO_H

#include <stdbool.h>

/* Answers one request. Returns false once QEMU has gone. */
bool vfio_serve(int socket);

#endif
