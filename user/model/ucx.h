/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* A process's calls of UCX. These figures are never added to those of its QPs. */
#ifndef MODEL_UCX_H
#define MODEL_UCX_H

#include "abi/ucx.h"
#include "model/histogram.h"
#include "model/quality.h"

#define UCX_OP_SIZE 32

struct ucx_figures {
	struct quality quality;
	struct histogram calls[UCX_FUNCTIONS]; /* their sizes */
};

/* As in ucp_NAME_nbx. */
const char *ucx_name(enum ucx_function function);
/* As an `op`, which tells it from the verbs: ucx_NAME. Returns `text`. */
const char *ucx_op(char text[UCX_OP_SIZE], enum ucx_function function);
bool ucx_takes_in(enum ucx_function function);

/* Allocates `*sum` if it is NULL. Does nothing if `more` is NULL. */
void ucx_add(struct ucx_figures **sum, const struct ucx_figures *more);
/* No call was made, and none can have gone unnoticed. True for NULL. */
bool ucx_is_idle(const struct ucx_figures *figures);

#endif
