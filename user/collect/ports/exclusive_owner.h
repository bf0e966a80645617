/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Who has a device to itself, whatever the filters have left out of the registry. */
#ifndef COLLECT_PORTS_EXCLUSIVE_OWNER_H
#define COLLECT_PORTS_EXCLUSIVE_OWNER_H

#include "model/reconcile.h"

/* Its context is the `struct devices`. It costs no firmware command. */
exclusive_owner_fn exclusive_owner;

#endif
