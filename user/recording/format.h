/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the writer and the reader of recordings agree on. docs/output.md has the rest. */
#ifndef RECORDING_FORMAT_H
#define RECORDING_FORMAT_H

/* Every later release reads every earlier version. tests/recordings keeps a file of each. */
#define RECORDING_VERSION 1

/* An interval goes on in a further line once one is this long, so that none nears the limit. */
#define RECORDING_LINE_WRAP (1 << 20)
#define RECORDING_LINE_LIMIT (4 << 20)

#endif
