/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The values of the options that choose what to watch. The filter points into `text` afterwards. */
#ifndef CLI_FILTERS_H
#define CLI_FILTERS_H

#include "model/filter.h"

/* These return -EINVAL, having said why in one line, for a usage error. */
int filters_parse_pids(struct filter *filter, char *text);
int filters_parse_device(struct filter *filter, char *text);
int filters_parse_container(struct filter *filter, char *text);
int filters_parse_pod(struct filter *filter, char *text);
int filters_parse_job(struct filter *filter, char *text);
int filters_parse_cgroup(struct filter *filter, char *text);

#endif
