// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What a rank tells the driver about its connections. */
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

#include "collective.h"

static const char *role(const struct connection *connection)
{
	return connection->sends ? "send" : "recv";
}

/* Each `address` is what the other end's `connect` command takes. */
void report_addresses(const struct device *device)
{
	char gid[INET6_ADDRSTRLEN];

	CHECK(inet_ntop(AF_INET6, &device->address.grh.dgid, gid, sizeof(gid)));
	printf(", \"connections\": [");
	for (unsigned int i = 0; i < connection_count; i++) {
		const struct connection *connection = &connections[i];

		printf("%s{\"role\": \"%s\", \"peer\": %u, \"address\": \"%s %u %p %u",
		       i ? ", " : "", role(connection), connection->peer, gid, device->address.dlid,
		       (void *)connection->memory, connection->mr->rkey);
		for (unsigned int qp = 0; qp < settings.qps; qp++)
			printf(" %u", connection->qps[qp].verbs->qp_num);
		printf("\"}");
	}
	printf("]");
}

static void print_ops(const struct qp *qp)
{
	static const char *const names[] = { "write", "read", "recv" };
	const struct tally tallies[] = { qp->writes, qp->reads, qp->receives };
	const char *comma = "";

	printf("\"ops\": {");
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		if (!tallies[i].wrs)
			continue;
		printf("%s\"%s\": {\"wrs\": %" PRIu64 ", \"bytes\": %" PRIu64 "}", comma, names[i],
		       tallies[i].wrs, tallies[i].bytes);
		comma = ", ";
	}
	printf("}");
}

static void print_qp(const struct connection *connection, const struct qp *qp)
{
	bool is_flush = qp == &connection->flush;
	struct tally cts = connection->sends ? (struct tally){} : qp->writes;

	printf("%s{\"qpn\": %u, \"role\": \"%s\", \"peer\": %u, \"peer_qpn\": %u, ",
	       qp == connections[0].qps ? "" : ", ", qp->verbs->qp_num,
	       is_flush ? "flush" : role(connection), is_flush ? settings.rank : connection->peer,
	       qp->peer_qpn);
	printf("\"messages\": %" PRIu64 ", \"bytes\": %" PRIu64 ", \"cts_wrs\": %" PRIu64
	       ", \"cts_bytes\": %" PRIu64 ", ",
	       qp->messages, qp->bytes, cts.wrs, cts.bytes);
	if (connection->error && connection->error_qpn == qp->verbs->qp_num)
		printf("\"error\": \"%s\", ", ibv_wc_status_str(connection->error));
	else
		printf("\"error\": null, ");
	print_ops(qp);
	printf("}");
}

void report_counts(void)
{
	printf(", \"qps\": [");
	for (unsigned int i = 0; i < connection_count; i++) {
		const struct connection *connection = &connections[i];

		for (unsigned int qp = 0; qp < settings.qps; qp++)
			print_qp(connection, &connection->qps[qp]);
		if (connection->flush.verbs)
			print_qp(connection, &connection->flush);
	}
	printf("]");
}
