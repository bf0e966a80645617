/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Who has a device to itself, whatever the filters have left out of the registry. */
#ifndef PORT_SOLE_H
#define PORT_SOLE_H

#include "model/account.h"

/* Its context is the `struct devices`. It costs no firmware command. */
account_sole_user_fn sole_user;

#endif
