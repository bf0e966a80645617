// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Carries messages to the other host's model, and waits for its answer to each. Payloads lie in
 * memory that the two share, so a packet is small and neither model can block in sending one.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "dma.h"
#include "port.h"
#include "wire.h"

#define PAYLOADS "../payloads"
/* Each model's part of that file. Its first page leaves room for a GRH. */
#define AREA_BYTES (PAGE_BYTES + BIT(LOG_MAX_MESSAGE))

struct faults {
	bool cut;
	u64 wr_ns;
};

struct packet {
	enum {
		MESSAGE,
		FAULTS,
		ANSWER
	} type;
	struct envelope envelope;
	u8 wqe[MAX_WQEBBS * WQEBB];
	struct faults faults;
	enum outcome answer;
};

static struct {
	int socket;
	u8 *outgoing, *incoming;
	struct faults faults;
	u64 changed_at, free_at;
} wire;

void wire_attach(int socket, bool is_first)
{
	int file = open(PAYLOADS, O_RDWR | O_CREAT, 0600);
	u8 *areas;

	if (file < 0 || ftruncate(file, 2 * AREA_BYTES))
		err(1, PAYLOADS);
	areas = mmap(NULL, 2 * AREA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (areas == MAP_FAILED)
		err(1, PAYLOADS);
	close(file);
	wire.socket = socket;
	wire.outgoing = areas + PAGE_BYTES + (is_first ? 0 : AREA_BYTES);
	wire.incoming = areas + PAGE_BYTES + (is_first ? AREA_BYTES : 0);
}

bool wire_is_attached(void)
{
	return wire.outgoing;
}

bool wire_is_route(const struct qp *qp, const struct wqe *wqe)
{
	if (!wire_is_attached())
		return false;
	if (wqe->av)
		return port_is_peer(be16toh(wqe->av->lid), wqe->av->mac);
	return port_is_peer(QPC(qp, primary_address_path.rlid),
			    AT(qpc, qp->context, primary_address_path.rmac_47_32));
}

u8 *wire_payload(void)
{
	return wire.outgoing;
}

bool wire_has_carried(struct wire_turn *turn)
{
	u64 now = now_ns();

	if (!wire.faults.wr_ns || wire.faults.cut)
		return true;
	if (turn->taken_at < wire.changed_at) {
		wire.free_at = MAX(wire.free_at, now) + wire.faults.wr_ns;
		*turn = (struct wire_turn){ now, wire.free_at };
	}
	return now >= turn->ends_at;
}

static void take_faults(struct faults faults)
{
	wire.faults = faults;
	wire.changed_at = now_ns();
	wire.free_at = 0;
}

static enum outcome take_message(const struct packet *packet)
{
	struct wqe wqe;
	struct message message = { packet->envelope, &wqe, wire.incoming };
	enum outcome answer;

	memcpy(wqe.bytes, packet->wqe, sizeof(wqe.bytes));
	wqe_parse(&wqe, qp_wqe_format(message.envelope.type));
	answer = responder_receive(&message);
	if (!answer && !message.envelope.is_probe)
		port_count(wqe.kind == READ ? PORT_SENT : PORT_RECEIVED, message.envelope.packets,
			   wqe.length);
	return answer;
}

static bool put(const struct packet *packet)
{
	return send(wire.socket, packet, sizeof(*packet), 0) == sizeof(*packet);
}

static bool get(struct packet *packet)
{
	return recv(wire.socket, packet, sizeof(*packet), 0) == sizeof(*packet);
}

static bool answer(const struct packet *packet)
{
	struct packet reply = { .type = ANSWER };

	if (packet->type == FAULTS)
		take_faults(packet->faults);
	else
		reply.answer = take_message(packet);
	return put(&reply);
}

static enum outcome ask(const struct packet *question)
{
	struct packet packet;
	bool is_there = put(question);

	while (is_there && get(&packet)) {
		if (packet.type == ANSWER)
			return packet.answer;
		is_there = answer(&packet);
	}
	return NO_ANSWER;
}

enum outcome wire_send(const struct message *message)
{
	struct packet packet = { .type = MESSAGE, .envelope = message->envelope };

	if (wire.faults.cut)
		return NO_ANSWER;
	memcpy(packet.wqe, message->wqe->bytes, sizeof(packet.wqe));
	return ask(&packet);
}

bool wire_serve(void)
{
	struct packet packet;
	ssize_t size = recv(wire.socket, &packet, sizeof(packet), MSG_DONTWAIT);

	/* The packet may have been served since the poll, during the wait for an answer. */
	if (size < 0 && errno == EAGAIN)
		return true;
	return size == sizeof(packet) && answer(&packet);
}

static void share_faults(struct faults faults)
{
	take_faults(faults);
	ask(&(struct packet){ .type = FAULTS, .faults = faults });
}

void wire_cut(bool cut)
{
	share_faults((struct faults){ cut, wire.faults.wr_ns });
}

void wire_slow(u64 wr_ns)
{
	share_faults((struct faults){ wire.faults.cut, wr_ns });
}
