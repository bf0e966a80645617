// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/latency.h"

#include <stdlib.h>

#include "util/util.h"

void latency_free(struct latency *latency)
{
	if (latency)
		free(latency->ops);
	free(latency);
}

void latency_count(struct latency *latency, enum op op, unsigned int bucket, uint64_t wrs,
		   uint64_t ns)
{
	if (!wrs && !ns)
		return;
	if (!latency->ops)
		latency->ops = must_alloc(OP_COUNT * sizeof(*latency->ops));
	histogram_add(&latency->ops[op], bucket, wrs, ns);
	latency->wrs += wrs;
	latency->ns += ns;
}
