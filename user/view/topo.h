/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A host's topology, in each of its formats. */
#ifndef VIEW_TOPO_H
#define VIEW_TOPO_H

#include "model/topology.h"
#include "view/view.h"

typedef void topo_print_fn(const struct view *view, const struct topology *topology);
topo_print_fn topo_print_text, topo_print_json, topo_print_mooncake, topo_print_dot;

#endif
