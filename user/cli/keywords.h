/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The values of the options that take one of a few words, in any letter case. */
#ifndef CLI_KEYWORDS_H
#define CLI_KEYWORDS_H

#include "cli/options.h"

/* These return -EINVAL, having listed the words in one line, for any other. */
int keywords_parse_keys(struct grouping *by, char *list);
int keywords_parse_format(enum format *format, const char *text);
int keywords_parse_source(enum source_choice *source, const char *text);
int keywords_parse_table_view(enum table_view *table_view, const char *text);
int keywords_parse_measure(enum measure *measure, char *text);
int keywords_parse_sort(enum column *sort, const char *text);
int keywords_parse_state(const char **state, const char *text);
int keywords_parse_show(enum show *show, const char *text);
/* `text` is NULL for an option that was given alone. */
int keywords_parse_truth(bool *truth, const char *option, const char *text);

#endif
