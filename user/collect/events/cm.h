/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The addresses of the connection manager, and the hints for its failed commands and events. */
#ifndef COLLECT_EVENTS_CM_H
#define COLLECT_EVENTS_CM_H

#include <netinet/in.h>
#include <rdma/rdma_user_cm.h>

#include "collect/events/event_log.h"
#include "host/netif.h"
#include "model/names.h"

#define FAMILY_IB 27

/* The reasons for a rejection that a process may give. */
#define REJECT_BY_PROGRAM 28
#define REJECT_VENDOR_OPTION 35

struct cm_address {
	uint16_t family;
	uint16_t port;
	bool is_ip;
	bool is_any;		       /* zero or loopback, which belongs to no device */
	bool lacks_scope;	       /* it is link-local, and names no interface */
	char host[INET6_ADDRSTRLEN];   /* empty if it is zero */
	char text[ENDPOINT_NAME_SIZE]; /* with the port; empty if both are zero */
};

struct cm_address cm_address_of(const uint8_t raw[SOCKET_ADDRESS_SIZE]);
/* The address that a command binds, or that its ID was bound to. */
const uint8_t *cm_source_of(const struct cm_call_facts *call);

enum address_place {
	PLACE_UNKNOWN,
	PLACE_HERE, /* in the ID's network namespace */
	PLACE_ELSEWHERE,
	PLACE_NOWHERE,
};

/* What the host showed of an address, a moment after the failure. */
struct cm_host_facts {
	enum address_place place;
	char netdev[IF_NAMESIZE]; /* that has it or, failing that, leads to it */
	ino_t netns;		  /* that has it, if that is another */
	char holder[64];	  /* whose ID has the port; empty if that is not known */
};

/* Nothing is known if too many failures have asked lately. */
struct cm_host_facts cm_look_up(struct event_log *event_log, const struct cm_id_facts *id,
				const uint8_t address[SOCKET_ADDRESS_SIZE], int error);

struct cm_failure {
	const struct cm_call_facts *call;
	int error;
	bool iwarp;
	struct cm_host_facts host;
};

/* These two do no I/O. `netdev` is the interface that leads to the peer, or empty. */
void hint_cm_call(struct rdma_event *event, const struct cm_failure *failure);
void hint_cm_event(struct rdma_event *event, const struct cm_facts *facts, const char *netdev);

/* NULL for an unknown one. */
const char *cm_name_of_state(uint32_t state);

#endif
