// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* What NCCL's proxy thread does on one connection: credits, messages, flushes and their CQEs. */
#include <endian.h>
#include <stddef.h>
#include <sys/param.h>

#include "collective.h"

/* With adaptive routing, a message above this size is sent apart from its immediate. */
#define ADAPTIVE_THRESHOLD 8192
#define SPLIT_ALIGNMENT 128
#define POLL_BATCH 4

/* A clear-to-send has one of these for each buffer, padded to settings.cts_bytes. */
struct offer {
	uint64_t address;
	uint32_t size, rkey, buffers, tag;
	uint64_t number; /* of the message, from 1 */
};

static struct offer *offer_of(const struct connection *connection, uint64_t message, size_t buffer)
{
	return (struct offer *)&connection->memory
		->fifo[message % FIFO_SLOTS][buffer * settings.cts_bytes];
}

static uint32_t *buffer_of(const struct connection *connection, uint64_t message, size_t buffer)
{
	size_t index = message % CREDITS * settings.buffers + buffer;

	return &connection->memory->data[index * settings.capacity / sizeof(uint32_t)];
}

static uint32_t *sizes_of(const struct connection *connection, uint64_t message)
{
	return connection->memory->sizes[message % CREDITS];
}

/* A message is either split over all the QPs, or goes whole on each in turn. */
static unsigned int parts(void)
{
	return settings.split ? settings.qps : 1;
}

static struct qp *qp_of(struct connection *connection, uint64_t message, unsigned int part)
{
	return &connection->qps[settings.split ? part : message % settings.qps];
}

static uint32_t part_start(uint32_t size, unsigned int part)
{
	return MIN(size, part * roundup(howmany(size, parts()), SPLIT_ALIGNMENT));
}

static uint32_t part_size(uint32_t size, unsigned int part)
{
	return part_start(size, part + 1) - part_start(size, part);
}

static struct ibv_sge local(const struct connection *connection, const void *start, uint32_t size)
{
	return (struct ibv_sge){ (uintptr_t)start, size, connection->mr->lkey };
}

static struct ibv_send_wr write_of(struct ibv_sge *sge, uint64_t address, uint32_t rkey)
{
	return (struct ibv_send_wr){ .opcode = IBV_WR_RDMA_WRITE,
				     .sg_list = sge,
				     .num_sge = sge->length > 0,
				     .wr.rdma = { address, rkey } };
}

/* Writes to the same place in the other end's memory. */
static struct ibv_send_wr mirror(const struct connection *connection, struct ibv_sge *sge)
{
	return write_of(sge, connection->peer_memory + sge->addr - (uintptr_t)connection->memory,
			connection->peer_rkey);
}

static void post_chain(struct qp *qp, struct ibv_send_wr *wrs, unsigned int count)
{
	struct ibv_send_wr *bad;

	for (unsigned int i = 0; i < count; i++) {
		struct tally *tally = wrs[i].opcode == IBV_WR_RDMA_READ ? &qp->reads : &qp->writes;

		wrs[i].next = i + 1 < count ? &wrs[i + 1] : NULL;
		tally->wrs++;
		tally->bytes += wrs[i].sg_list->length;
	}
	CHECK(!ibv_post_send(qp->verbs, wrs, &bad));
}

void post_receive(const struct qp *qp)
{
	struct ibv_recv_wr wr = {}, *bad;

	CHECK(!ibv_post_recv(qp->verbs, &wr, &bad));
}

static void give_credit(struct connection *connection, uint64_t message)
{
	struct ibv_sge sge = local(connection, offer_of(connection, message, 0),
				   settings.buffers * settings.cts_bytes);
	struct ibv_send_wr wr = mirror(connection, &sge);

	for (unsigned int part = 0; part < parts() && !settings.prepost; part++)
		post_receive(qp_of(connection, message, part));
	for (unsigned int buffer = 0; buffer < settings.buffers; buffer++)
		*offer_of(connection, message, buffer) = (struct offer){
			.address = (uintptr_t)buffer_of(connection, message, buffer),
			.size = settings.capacity,
			.rkey = connection->mr->rkey,
			.buffers = settings.buffers,
			.tag = connection->peer,
			.number = message + 1,
		};
	wr.send_flags = (settings.inline_cts ? IBV_SEND_INLINE : 0) |
			(message % FIFO_SLOTS ? 0 : IBV_SEND_SIGNALED);
	/* The first QP carries every clear-to-send, whichever the message will take. */
	post_chain(&connection->qps[0], &wr, 1);
}

static bool is_clear_to_send(const struct connection *connection, uint64_t message)
{
	for (unsigned int buffer = 0; buffer < settings.buffers; buffer++)
		if (__atomic_load_n(&offer_of(connection, message, buffer)->number,
				    __ATOMIC_ACQUIRE) != message + 1)
			return false;
	return true;
}

static void send_part(struct connection *connection, uint64_t message, unsigned int part)
{
	struct ibv_send_wr wrs[MAX_BUFFERS + 1] = {};
	struct ibv_sge sges[MAX_BUFFERS + 1] = {};
	uint32_t start = part_start(settings.size, part);
	unsigned int count;

	for (count = 0; count < settings.buffers; count++) {
		const struct offer *offer = offer_of(connection, message, count);

		sges[count] =
			local(connection, (char *)buffer_of(connection, message, count) + start,
			      part_size(settings.size, part));
		wrs[count] = write_of(&sges[count], offer->address + start, offer->rkey);
	}
	if (count > 1) {
		/* The immediate has room for only one size. */
		sges[count] =
			local(connection, sizes_of(connection, message), count * sizeof(uint32_t));
		wrs[count] = mirror(connection, &sges[count]);
		count++;
	} else if (settings.adaptive && settings.size > ADAPTIVE_THRESHOLD) {
		wrs[count] = write_of(&sges[count], 0, 0);
		count++;
	}
	wrs[count - 1].opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
	wrs[count - 1].imm_data = htobe32(settings.size);
	wrs[count - 1].send_flags = IBV_SEND_SIGNALED;
	post_chain(qp_of(connection, message, part), wrs, count);
}

static bool post_messages(struct connection *connection)
{
	uint64_t before = connection->posted;

	for (; connection->posted < connection->processed &&
	       is_clear_to_send(connection, connection->posted);
	     connection->posted++)
		for (unsigned int part = 0; part < parts(); part++)
			send_part(connection, connection->posted, part);
	return connection->posted != before;
}

static bool post_credits(struct connection *connection)
{
	uint64_t before = connection->posted;

	while (connection->posted < MIN(connection->wanted, connection->processed + CREDITS))
		give_credit(connection, connection->posted++);
	return connection->posted != before;
}

bool connection_post(struct connection *connection)
{
	return connection->sends ? post_messages(connection) : post_credits(connection);
}

static void post_flush(struct connection *connection, uint64_t message)
{
	struct ibv_sge sge = local(connection, &connection->memory->flushed, 1);
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_RDMA_READ,
		.send_flags = IBV_SEND_SIGNALED,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.rdma = { (uintptr_t)buffer_of(connection, message, 0), connection->mr->rkey },
	};

	post_chain(&connection->flush, &wr, 1);
}

static bool is_complete(struct connection *connection, uint64_t message)
{
	uint64_t earlier_on_qp = settings.split ? message : message / settings.qps;

	for (unsigned int part = 0; part < parts(); part++)
		if (qp_of(connection, message, part)->messages <= earlier_on_qp)
			return false;
	return true;
}

static void complete_part(struct connection *connection, const struct ibv_wc *wc)
{
	unsigned int index = 0;
	uint64_t message;
	struct qp *qp;

	while (connection->qps[index].verbs->qp_num != wc->qp_num)
		index++;
	qp = &connection->qps[index];
	message = settings.split ? qp->messages : qp->messages * settings.qps + index;
	if (!connection->sends) {
		qp->receives.wrs++;
		qp->receives.bytes += wc->byte_len;
		if (settings.buffers == 1)
			*sizes_of(connection, message) = be32toh(wc->imm_data);
		if (settings.prepost)
			post_receive(qp);
	}
	qp->messages++;
	for (unsigned int buffer = 0; buffer < settings.buffers; buffer++)
		qp->bytes += part_size(sizes_of(connection, message)[buffer],
				       settings.split ? index : 0);
	for (; is_complete(connection, connection->completed); connection->completed++)
		if (connection->flush.verbs)
			post_flush(connection, connection->completed);
}

bool connection_poll(struct connection *connection)
{
	struct ibv_wc wcs[POLL_BATCH];
	int count = ibv_poll_cq(connection->cq, POLL_BATCH, wcs);

	CHECK(count >= 0);
	for (const struct ibv_wc *wc = wcs; wc < wcs + count && !connection->error; wc++) {
		if (wc->status) {
			connection->error = wc->status;
			connection->error_qpn = wc->qp_num;
		} else if (wc->opcode == IBV_WC_RDMA_READ) {
			connection->flush.messages++;
		} else if (connection->sends || wc->opcode == IBV_WC_RECV_RDMA_WITH_IMM) {
			complete_part(connection, wc);
		}
	}
	return count > 0;
}

bool connection_is_ready(const struct connection *connection)
{
	if (connection->sends)
		return connection->processed < connection->completed + CREDITS;
	return connection->processed <
	       (settings.flush ? connection->flush.messages : connection->completed);
}

/* Each word of a buffer is the message's value plus the word's index. */
void connection_produce(struct connection *connection, uint32_t value)
{
	uint64_t message = connection->processed++;

	for (unsigned int buffer = 0; buffer < settings.buffers; buffer++) {
		uint32_t *words = buffer_of(connection, message, buffer);

		sizes_of(connection, message)[buffer] = settings.size;
		for (uint32_t i = 0; i < settings.size / sizeof(*words); i++)
			words[i] = value + i;
	}
}

uint32_t connection_consume(struct connection *connection)
{
	uint64_t message = connection->processed++;
	uint32_t value = *buffer_of(connection, message, 0);

	for (unsigned int buffer = 0; buffer < settings.buffers; buffer++) {
		const uint32_t *words = buffer_of(connection, message, buffer);
		uint32_t size = sizes_of(connection, message)[buffer];

		CHECK(size && size <= settings.capacity);
		for (uint32_t i = 0; i < size / sizeof(*words); i++)
			if (words[i] != value + i)
				errx(1, "rank %u got damaged data from rank %u", settings.rank,
				     connection->peer);
	}
	return value;
}
