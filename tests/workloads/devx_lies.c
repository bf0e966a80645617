// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * Valid DEVX commands whose buffers say something else by the time that the call returns. The
 * output runs into a missing page, so the kernel stops there with the command done and the object's
 * number written. A second thread then rewrites both buffers, and supplies the page. The firmware
 * thus gets only the true commands.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "devx.h"

/* This many pairs stay, so that there is time to act on what was said of them. */
#define KEPT 8
#define QP(field) FIELD(create_qp_in, qpc.field)
#define CQ(field) FIELD(create_cq_in, cq_context.field)
#define RMP(field) FIELD(create_rmp_in, ctx.wq.field)
#define DCT(field) FIELD(create_dct_in, dct_context_entry.field)
#define WITHIN(type, context, field) offsetof(LAYOUT(type), context) + field

/* Those of RTR2RTS_QP stand for all three transitions. */
static const struct field {
	u16 opcode;
	size_t at, width;
} fields[] = {
	{ OP(CREATE_QP), FIELD(create_qp_in, wq_umem_id) },
	{ OP(CREATE_QP), FIELD(create_qp_in, wq_umem_offset) },
	{ OP(CREATE_QP), WITHIN(create_qp_in, qpc, QPC_DBR_UMEM_ID) },
	{ OP(CREATE_QP), QP(dbr_addr) },
	{ OP(CREATE_QP), QP(st) },
	{ OP(CREATE_QP), QP(no_sq) },
	{ OP(CREATE_QP), QP(log_sq_size) },
	{ OP(CREATE_QP), QP(rq_type) },
	{ OP(CREATE_QP), QP(log_rq_size) },
	{ OP(CREATE_QP), QP(log_rq_stride) },
	{ OP(CREATE_QP), QP(cqn_snd) },
	{ OP(CREATE_QP), QP(cqn_rcv) },
	{ OP(CREATE_QP), QP(srqn_rmpn_xrqn) },
	{ OP(CREATE_CQ), CREATE_CQ_UMEM_ID },
	{ OP(CREATE_CQ), CREATE_CQ_UMEM_OFFSET },
	{ OP(CREATE_CQ), WITHIN(create_cq_in, cq_context, CQC_DBR_UMEM_ID) },
	{ OP(CREATE_CQ), CQ(dbr_addr) },
	{ OP(CREATE_CQ), CQ(log_cq_size) },
	{ OP(CREATE_CQ), CQ(cqe_sz) },
	{ OP(CREATE_CQ), CQ(oi) },
	{ OP(CREATE_RMP), RMP(wq_umem_id) },
	{ OP(CREATE_RMP), RMP(wq_umem_offset) },
	{ OP(CREATE_RMP), RMP(dbr_umem_id) },
	{ OP(CREATE_RMP), RMP(dbr_addr) },
	{ OP(CREATE_RMP), RMP(log_wq_sz) },
	{ OP(CREATE_RMP), RMP(log_wq_stride) },
	{ OP(CREATE_DCT), DCT(cqn) },
	{ OP(CREATE_DCT), DCT(srqn_xrqn) },
	{ OP(CREATE_DCT), DCT(port) },
	{ OP(RTR2RTS_QP), FIELD(rtr2rts_qp_in, qpn) },
	{ OP(RTR2RTS_QP), FIELD(rtr2rts_qp_in, qpc.remote_qpn) },
	{ OP(RTR2RTS_QP), FIELD(rtr2rts_qp_in, qpc.mtu) },
	{ OP(RTR2RTS_QP), FIELD(rtr2rts_qp_in, qpc.primary_address_path.vhca_port_num) },
};

static struct {
	int faults;
	u8 *missing, *in, *out;
	unsigned int seed;
	u32 true_number;
	bool active;
} liar;

static unsigned int pick(unsigned int choices)
{
	return (rand_r(&liar.seed) >> 4) % choices;
}

/* A number near the true one is likely to be another object's, perhaps another process's. */
static u64 falsify(u64 truth)
{
	switch (pick(6)) {
	case 0:
		return 0;
	case 1:
		return UINT64_MAX;
	case 2:
		return truth ^ BIT_ULL(pick(64));
	case 3:
		return truth + PAGE * pick(64);
	case 4:
		return truth + 1 + pick(4);
	default:
		return truth - 1 - pick(32);
	}
}

static void maybe_rewrite(u8 *buffer, size_t at, size_t width)
{
	u64 truth = bits_get(buffer, at, width);

	if (pick(4))
		return;
	bits_set(buffer, at, width, falsify(truth));
	outcome.lies += bits_get(buffer, at, width) != truth;
}

static void rewrite(void)
{
	u16 opcode = GET(create_qp_in, liar.in, opcode);

	if (opcode == OP(RST2INIT_QP) || opcode == OP(INIT2RTR_QP))
		opcode = OP(RTR2RTS_QP);
	for (size_t i = 0; i < sizeof(fields) / sizeof(fields[0]); i++)
		if (fields[i].opcode == opcode)
			maybe_rewrite(liar.in, fields[i].at, fields[i].width);
	liar.true_number = GET(create_qp_out, liar.out, qpn);
	maybe_rewrite(liar.out, FIELD(create_qp_out, qpn));
}

static void *serve_faults(void *unused)
{
	struct uffd_msg message;

	while (read(liar.faults, &message, sizeof(message)) == sizeof(message)) {
		struct uffdio_zeropage page = { .range = { (uintptr_t)liar.missing, PAGE } };

		rewrite();
		CHECK(!ioctl(liar.faults, UFFDIO_ZEROPAGE, &page));
	}
	return unused;
}

static void start_liar(void)
{
	u8 *pages =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_api api = { .api = UFFD_API };
	struct uffdio_register range = { .range = { (uintptr_t)pages + PAGE, PAGE },
					 .mode = UFFDIO_REGISTER_MODE_MISSING };
	pthread_t thread;

	liar.faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
	CHECK(pages != MAP_FAILED && liar.faults >= 0);
	CHECK(!ioctl(liar.faults, UFFDIO_API, &api) &&
	      !ioctl(liar.faults, UFFDIO_REGISTER, &range));
	liar.missing = pages + PAGE;
	liar.out = liar.missing - SIZE(create_qp_out);
	CHECK(!pthread_create(&thread, NULL, serve_faults, NULL));
}

u8 *lie_begin(u8 *in)
{
	if (!liar.active)
		return NULL;
	liar.in = in;
	memset(liar.out, 0, SIZE(create_qp_out));
	CHECK(!madvise(liar.missing, PAGE, MADV_DONTNEED));
	return liar.out;
}

u32 lie_end(void)
{
	return liar.true_number;
}

void devx_lies(struct device *device, unsigned int seed, unsigned int count)
{
	static const char *const layouts[] = { "depth=64 cqes=64", "depth=64 cqes=64 dc",
					       "depth=64 cqes=64 rq advancing",
					       "depth=64 cqes=64 packed" };
	static struct pair pairs[KEPT];

	if (!liar.out)
		start_liar();
	liar.seed = seed;
	for (unsigned int i = 0; i < count; i++) {
		struct pair *pair = &pairs[i % KEPT];

		if (pair->devx)
			devx_pair_close(pair);
		liar.active = true;
		devx_pairs_create(device, pair, 1,
				  layouts[pick(sizeof(layouts) / sizeof(layouts[0]))]);
		liar.active = false;
		devx_traffic(pairs, KEPT, 3, SEND, 100);
		for (pair = pairs; pair < pairs + KEPT; pair++)
			if (pair->devx)
				devx_pair_settle(pair);
	}
}
