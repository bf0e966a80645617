/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* --ready-file. Both explain their failures, and do nothing if `path` is NULL. */
#ifndef CLI_READY_H
#define CLI_READY_H

/* A file left by an earlier run would signal too soon. One with anything in it is not ours. */
int ready_clear(const char *path);
int ready_create(const char *path);

#endif
