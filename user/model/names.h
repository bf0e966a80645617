/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Names for RDMA's enumerations, spelt as iproute2 and libibverbs spell them. */
#ifndef MODEL_NAMES_H
#define MODEL_NAMES_H

#include "model/snapshot.h"
#include "util/address.h"

const char *name_of_op(enum op op);
const char *name_of_call(enum usage_kind kind);
const char *name_of_measure(enum measure measure);
const char *name_of_accuracy(enum accuracy accuracy);
const char *name_of_status(unsigned int status);
/* These three give NULL for UNKNOWN. */
const char *name_of_port_state(int64_t state);
/* As sysfs spells it. */
const char *name_of_physical_state(int64_t state);
const char *name_of_qp_type(int64_t type);
const char *name_of_qp_state(int64_t state);

#define ENDPOINT_NAME_SIZE (INET6_ADDRSTRLEN + 32)
/* These return `text`, which may be empty. The first gives the LID, or else the GID. */
const char *name_address(char text[ENDPOINT_NAME_SIZE], const struct endpoint *end);
/* As "ADDRESS (QP N)", or whichever is known. */
const char *name_endpoint(char text[ENDPOINT_NAME_SIZE], const struct endpoint *end);

#endif
