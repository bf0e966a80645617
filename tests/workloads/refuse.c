// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* A server that turns every connection down. */
#include <pthread.h>
#include <rdma/rdma_cma.h>

#include "workload.h"

static void *refuse(void *channel)
{
	struct rdma_cm_event *event;

	while (!rdma_get_cm_event(channel, &event)) {
		if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
			CHECK(!rdma_reject(event->id, NULL, 0));
		rdma_ack_cm_event(event);
	}
	return NULL;
}

void refuse_connections(uint16_t port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htobe16(port) };
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *listener;
	pthread_t thread;

	CHECK(channel && !rdma_create_id(channel, &listener, NULL, RDMA_PS_TCP));
	CHECK(!rdma_bind_addr(listener, (struct sockaddr *)&address) && !rdma_listen(listener, 1));
	CHECK(!pthread_create(&thread, NULL, refuse, channel));
}
