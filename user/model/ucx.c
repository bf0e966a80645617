// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/ucx.h"

#include <stdio.h>

#include "util/util.h"

const char *ucx_name(enum ucx_function function)
{
	static const char *const names[UCX_FUNCTIONS] = {
		"tag_send", "tag_send_sync", "stream_send", "am_send",	    "put", "atomic_op",
		"tag_recv", "tag_msg_recv",  "stream_recv", "am_recv_data", "get",
	};

	return names[function];
}

const char *ucx_op(char text[UCX_OP_SIZE], enum ucx_function function)
{
	snprintf(text, UCX_OP_SIZE, "ucx_%s", ucx_name(function));
	return text;
}

bool ucx_takes_in(enum ucx_function function)
{
	return function >= UCX_TAG_RECV;
}

void ucx_add(struct ucx_figures **sum, const struct ucx_figures *more)
{
	if (!*sum) {
		*sum = must_copy(more, sizeof(*more));
	} else if (more) {
		quality_merge(&(*sum)->quality, &more->quality);
		histograms_merge(&(struct histogram *){ (*sum)->calls }, more->calls,
				 UCX_FUNCTIONS);
	}
}

bool ucx_is_idle(const struct ucx_figures *figures)
{
	for (int function = 0; figures && function < UCX_FUNCTIONS; function++)
		if (figures->calls[function].count || figures->calls[function].sum)
			return false;
	return !figures || figures->quality.accuracy == ACCURACY_EXACT;
}
