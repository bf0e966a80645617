/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The link to the model of another host. */
#ifndef CONNECTX_WIRE_H
#define CONNECTX_WIRE_H

#include "responder.h"

/* `socket` leads to the other model, whose directory is beside this one's. */
void wire_attach(int socket, bool is_first);
bool wire_is_attached(void);
/* Whether the WR is addressed to the other host. */
bool wire_is_route(const struct qp *qp, const struct wqe *wqe);
/* Where a message's payload must be. Both models see it. */
u8 *wire_payload(void);
/* Whether a WR has had its time on a slow link. The first call for a WR puts it in line. */
bool wire_has_carried(struct wire_turn *turn);
/* Has the other model's responder act on the message. Its messages are served meanwhile. */
enum outcome wire_send(const struct message *message);
/* Acts on one packet from the other model. Returns false once that has gone. */
bool wire_serve(void);

/* These hold for both directions, whichever model is told. */
void wire_cut(bool cut);
void wire_slow(u64 wr_ns);

#endif
