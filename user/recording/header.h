/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The first line of a recording: the host, its clock and its devices. */
#ifndef RECORDING_HEADER_H
#define RECORDING_HEADER_H

#include <json.h>

#include "model/driver.h"

/* For the caller to add to, and to release. */
json_object *header_describe(const char *host, const struct device_summary *devices, size_t count);

#endif
