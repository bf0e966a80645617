/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The commands. Each explains its own failures. A result above zero is the exit status. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "cli/options.h"

int command_table(const struct options *options, struct view *view);
int command_hist(const struct options *options, struct view *view);
int command_events(const struct options *options, struct view *view);
int command_doctor(const struct options *options, struct view *view);
int command_qps(const struct options *options, struct view *view);
int command_top(const struct options *options, struct view *view);
int command_ports(const struct options *options, struct view *view);
int command_topo(const struct options *options, struct view *view);
int command_serve(const struct options *options, struct view *view);
int command_record(const struct options *options, struct view *view);
int command_report(const struct options *options, struct view *view);
int command_help(const struct options *options, struct view *view);
int command_version(const struct options *options, struct view *view);

#endif
