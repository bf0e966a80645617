/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The value of --trace-start: a time as Python or date(1) prints it, or an offset. */
#ifndef CLI_TRACE_START_H
#define CLI_TRACE_START_H

#include "cli/value.h"

/* Sets a struct trace_start. */
value_parser parse_trace_start;

#endif
