/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What the drivers' counters mean. counter_names.c has RDMA's, and ethernet_names.c ethtool's. */
#ifndef MODEL_COUNTER_NAMES_H
#define MODEL_COUNTER_NAMES_H

#include "model/counter.h"

/*
 * Each member but `sum` is NULL, or a list of patterns with blanks between them. In a pattern, `*`
 * is any text and `?` any character, and letter case is ignored.
 */
struct counter_rule {
	enum port_sum sum;
	const char *names;   /* ROLE_WHOLE if there are parts, else ROLE_PLAIN */
	const char *parts;   /* ROLE_PART */
	const char *excess;  /* ROLE_EXCESS */
	const char *details; /* ROLE_DETAIL */
};

/* In each list the first rule that fits applies, and one with no names ends it. */
extern const struct counter_rule rdma_rules[];
/* For ethtool's standard statistics, and for an interface's files in sysfs. */
extern const struct counter_rule interface_rules[];
/* For `ethtool -S` of an interface whose device has this driver. NULL if its names are unknown. */
const struct counter_rule *ethtool_rules(const char *driver);

/* Gives the counter its sum and its role. Returns false if no rule fits. */
bool counter_classify(struct counter *counter, const struct counter_rule *rules);

#endif
