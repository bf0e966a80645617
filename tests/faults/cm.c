// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * usage: cm ADDRESS PORT CASE[=OTHER_ADDRESS]...
 *
 * Each case makes one rdma_cm command fail, or gets one event that is a failure, and prints the
 * errno or the event's status. ADDRESS is an RDMA device's. Each case has a port of its own, from
 * PORT up. The program then waits for the end of its input, and keeps its IDs until then.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : err(1, "line %d", __LINE__))

#define TIMEOUT_MS 30000
#define NOBODY 65534

static const char *own, *other;
static uint16_t port;
static char private_data[255] = "payload that must not be shown";

/* The result lasts for one more call. */
static struct sockaddr *at(const char *text, uint16_t number)
{
	static struct sockaddr_in6 results[2];
	static unsigned int turn;
	struct sockaddr_in6 *v6 = &results[turn++ % 2];
	struct sockaddr_in v4 = { .sin_family = AF_INET, .sin_port = htons(number) };

	*v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(number) };
	if (inet_pton(AF_INET, text, &v4.sin_addr))
		memcpy(v6, &v4, sizeof(v4));
	else
		CHECK(inet_pton(AF_INET6, text, &v6->sin6_addr));
	return (struct sockaddr *)v6;
}

static struct rdma_cm_id *new_id(enum rdma_port_space space)
{
	struct rdma_event_channel *channel = rdma_create_event_channel();
	struct rdma_cm_id *id;

	CHECK(channel && !rdma_create_id(channel, &id, NULL, space));
	return id;
}

static struct rdma_cm_event await(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	struct rdma_cm_event *event, copy;

	CHECK(!rdma_get_cm_event(id->channel, &event) && event->event == type);
	copy = *event;
	rdma_ack_cm_event(event);
	return copy;
}

static struct rdma_cm_id *bound(enum rdma_port_space space, const char *address)
{
	struct rdma_cm_id *id = new_id(space);

	CHECK(!rdma_bind_addr(id, at(address, port)));
	return id;
}

static struct rdma_cm_id *listening(const char *address)
{
	struct rdma_cm_id *id = bound(RDMA_PS_TCP, address);

	CHECK(!rdma_listen(id, 4));
	return id;
}

static struct rdma_cm_id *resolved(enum rdma_port_space space)
{
	struct rdma_cm_id *id = new_id(space);

	CHECK(!rdma_resolve_addr(id, NULL, at(own, port), TIMEOUT_MS));
	await(id, RDMA_CM_EVENT_ADDR_RESOLVED);
	return id;
}

static struct rdma_cm_id *routed(enum rdma_port_space space)
{
	struct rdma_cm_id *id = resolved(space);

	CHECK(!rdma_resolve_route(id, TIMEOUT_MS));
	await(id, RDMA_CM_EVENT_ROUTE_RESOLVED);
	return id;
}

static struct rdma_conn_param *with_data(uint8_t length)
{
	static struct rdma_conn_param parameters = { .private_data = private_data,
						     .responder_resources = 2,
						     .initiator_depth = 3,
						     .retry_count = 5,
						     .rnr_retry_count = 6 };

	parameters.private_data_len = length;
	parameters.qp_num = getpid() % 128 << 16 | port;
	return &parameters;
}

/* Returns the listener's new ID. */
static struct rdma_cm_id *requested(void)
{
	struct rdma_cm_id *listener = listening(own);

	CHECK(!rdma_connect(routed(RDMA_PS_TCP), with_data(0)));
	return await(listener, RDMA_CM_EVENT_CONNECT_REQUEST).id;
}

static int set_number(struct rdma_cm_id *id, int option, int value, size_t size)
{
	return rdma_set_option(id, RDMA_OPTION_ID, option, &value, size);
}

static struct rdma_cm_id *sharing(void)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	CHECK(!set_number(id, RDMA_OPTION_ID_REUSEADDR, 1, sizeof(int)));
	CHECK(!rdma_bind_addr(id, at(own, port)));
	return id;
}

static int fail_by_event(struct rdma_cm_id *id, enum rdma_cm_event_type type)
{
	errno = abs(await(id, type).status);
	return -1;
}

static int resolve_other(int timeout_ms)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);

	return rdma_resolve_addr(id, NULL, at(other, port), timeout_ms) ?:
		       fail_by_event(id, RDMA_CM_EVENT_ADDR_ERROR);
}

static int connect_to_nobody(void)
{
	struct rdma_cm_id *id = routed(RDMA_PS_UDP);

	CHECK(!rdma_connect(id, with_data(0)));
	return fail_by_event(id, RDMA_CM_EVENT_UNREACHABLE);
}

static int bind_as_nobody(bool opens_first)
{
	struct rdma_cm_id *id = opens_first ? new_id(RDMA_PS_TCP) : NULL;
	int result, error;

	CHECK(!seteuid(NOBODY));
	result = rdma_bind_addr(id ?: new_id(RDMA_PS_TCP), at(own, 443));
	error = errno;
	CHECK(!seteuid(0));
	errno = error;
	return result;
}

static int poll_channel(void)
{
	struct rdma_cm_id *id = new_id(RDMA_PS_TCP);
	struct rdma_cm_event *event;

	CHECK(!fcntl(id->channel->fd, F_SETFL, O_NONBLOCK));
	return rdma_get_cm_event(id->channel, &event);
}

#define CASE(text, call)         \
	if (!strcmp(name, text)) \
	return call

static int try_addresses(const char *name)
{
	struct rdma_cm_id *id;

	CASE("create", rdma_create_id(rdma_create_event_channel(), &id, NULL, 0x999));
	CASE("poll", poll_channel());
	CASE("bind", rdma_bind_addr(new_id(RDMA_PS_TCP), at(other, port)));
	CASE("bind-any-port", rdma_bind_addr(new_id(RDMA_PS_TCP), at(other, 0)));
	CASE("bind-taken", (listening(other), rdma_bind_addr(new_id(RDMA_PS_TCP), at(own, port))));
	CASE("bind-twice", rdma_bind_addr(bound(RDMA_PS_TCP, own), at(own, 0)));
	CASE("bind-ipoib", rdma_bind_addr(new_id(RDMA_PS_IPOIB), at(own, port)));
	CASE("bind-privileged", bind_as_nobody(false));
	CASE("bind-setuid", bind_as_nobody(true));
	CASE("resolve", resolve_other(TIMEOUT_MS));
	CASE("resolve-briefly", resolve_other(100));
	CASE("resolve-from",
	     rdma_resolve_addr(new_id(RDMA_PS_TCP), at(other, 0), at(own, port), 2000));
	CASE("resolve-bound", rdma_resolve_addr(bound(RDMA_PS_TCP, own), NULL, at(other, 1), 2000));
	CASE("resolve-twice", rdma_resolve_addr(resolved(RDMA_PS_TCP), NULL, at(own, port), 2000));
	CASE("route-early", rdma_resolve_route(bound(RDMA_PS_TCP, own), 2000));
	CASE("route-at-once", rdma_resolve_route(resolved(RDMA_PS_TCP), 0));
	return 0;
}

static int try_connections(const char *name)
{
	struct rdma_cm_id *id;

	CASE("listen-twice", rdma_listen(listening(own), 7));
	CASE("listen-shared", (sharing(), rdma_listen(sharing(), 7)));
	CASE("connect-early", rdma_connect(resolved(RDMA_PS_TCP), with_data(0)));
	CASE("connect-long", rdma_connect(routed(RDMA_PS_TCP), with_data(57)));
	CASE("connect-long-ud", rdma_connect(routed(RDMA_PS_UDP), with_data(181)));
	CASE("connect-ud", connect_to_nobody());
	CASE("accept-listener", rdma_accept(listening(own), with_data(0)));
	CASE("accept-long", (id = requested(), rdma_accept(id, with_data(197))));
	CASE("reject-long", rdma_reject(requested(), private_data, 149));
	CASE("disconnect", rdma_disconnect(routed(RDMA_PS_TCP)));
	return 0;
}

static int try_options(const char *name)
{
	CASE("option-size", set_number(new_id(RDMA_PS_TCP), RDMA_OPTION_ID_TOS, 106, sizeof(int)));
	CASE("option-unknown", set_number(new_id(RDMA_PS_TCP), 77, 1, sizeof(int)));
	CASE("option-late", set_number(listening(own), RDMA_OPTION_ID_AFONLY, 1, sizeof(int)));
	CASE("option-ud", set_number(new_id(RDMA_PS_UDP), RDMA_OPTION_ID_ACK_TIMEOUT, 14, 1));
	CASE("join-rc", rdma_join_multicast(bound(RDMA_PS_TCP, own), at("239.1.1.1", 0), NULL));
	CASE("join-unbound",
	     rdma_join_multicast(bound(RDMA_PS_UDP, "0.0.0.0"), at("239.1.1.1", 0), NULL));
	return 0;
}

int main(int count, char **arguments)
{
	CHECK(count > 3);
	own = arguments[1];
	port = strtoul(arguments[2], NULL, 10);
	for (int i = 3; i < count; i++, port++) {
		char *rest = arguments[i];
		const char *name = strsep(&rest, "=");

		other = rest ?: own;
		if (!try_addresses(name) && !try_connections(name) && !try_options(name))
			errx(1, "%s did not fail", name);
		printf("%d\n", errno);
		fflush(stdout);
	}
	while (getchar() != EOF)
		continue;
	return 0;
}
