/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The channel by which tests read the model's counts and make it misbehave. */
#ifndef CONNECTX_CONTROL_H
#define CONNECTX_CONTROL_H

#include <stdbool.h>

/* Answers the requests that have arrived. Returns false once the other end has gone. */
bool control_serve(int socket);

#endif
