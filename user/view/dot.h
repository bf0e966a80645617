/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the graphs for Graphviz share. */
#ifndef VIEW_DOT_H
#define VIEW_DOT_H

#include <stdio.h>

/* Prints untrusted text as part of a quoted label. */
void dot_print_text(FILE *out, const char *raw);

#endif
