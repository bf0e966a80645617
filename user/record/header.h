/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The first line of a recording: the host, its clock and its devices. */
#ifndef RECORD_HEADER_H
#define RECORD_HEADER_H

#include <json.h>

#include "qp/device.h"

/* For the caller to add to, and to release. */
json_object *header_describe(const char *host, const struct devices *devices);

#endif
