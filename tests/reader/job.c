// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "job.h"

#include <sys/param.h>

/* What a WR takes to post, and a packet at 100 Gb/s with some to spare. */
#define POST_NS 130
#define PACKET_NS 130

static enum op op_of(const struct test_wr *wr)
{
	if (wr->opcode == MLX5_OPCODE_SEND)
		return OP_SEND;
	return wr->opcode == MLX5_OPCODE_RDMA_READ ? OP_READ : OP_WRITE;
}

static void add(struct job *job, enum op op, uint32_t bytes)
{
	job->tally[op].count++;
	job->tally[op].bytes += bytes;
}

void job_restart(struct job *job)
{
	job->qp.built = job->rung = job->executed = job->freed = job->signaled_end = 0;
	job->left = job->unsignaled = job->has_body = 0;
	test_qp_ring(&job->qp);
}

static bool ring(struct job *job)
{
	if (job->rung == job->qp.built)
		return false;
	while (job->rung != job->qp.built) {
		const struct test_wr *wr = &job->wrs[job->rung % job->qp.entries];

		add(job, op_of(wr), wr->bytes);
		job->rung += test_wr_wqebbs(wr);
	}
	test_qp_ring(&job->qp);
	return true;
}

bool job_write(struct job *job)
{
	struct test_qp *qp = &job->qp;
	uint32_t wqebbs = test_wr_wqebbs(&job->wr);

	if (!job->left || qp->built + wqebbs - job->freed > qp->entries)
		return ring(job);
	if (!job->has_body) {
		test_qp_write_body(qp, &job->wr);
		job->has_body = true;
		return true;
	}
	job->has_body = false;
	job->unsignaled += wqebbs;
	job->wr.signaled =
		--job->left % job->signal_every == 0 || job->unsignaled >= qp->entries / 2;
	job->unsignaled *= !job->wr.signaled;
	job->wrs[qp->built % qp->entries] = job->wr;
	test_qp_write_control(qp, &job->wr);
	host.now_ns += POST_NS;
	if (job->left % job->list_length == 0)
		ring(job);
	return true;
}

bool job_execute(struct job *job)
{
	const struct test_wr *wr = &job->wrs[job->executed % job->qp.entries];
	uint32_t packets = MAX(howmany(wr->bytes, JOB_MTU), 1), index = job->executed;
	struct test_cq *cq = job->qp.cq;

	if (index == job->rung || cq->written - cq->polled + 2 >= cq->entries)
		return false;
	job->psn += packets;
	host.now_ns += (uint64_t)packets * PACKET_NS;
	job->executed += test_wr_wqebbs(wr);
	if (wr->opcode == MLX5_OPCODE_SEND) {
		test_cq_write(cq, MLX5_CQE_RESP_SEND, job->qp.qpn, wr->bytes, 0);
		add(job, OP_RECV, wr->bytes);
	}
	if (wr->signaled) {
		test_cq_write(cq, MLX5_CQE_REQ, job->qp.qpn, 0, index);
		job->signaled_end = job->executed;
	}
	return true;
}

bool jobs_poll(struct job *jobs, size_t count)
{
	struct test_cq *cq = jobs->qp.cq;

	if (cq->polled == cq->written)
		return false;
	test_cq_poll(cq);
	for (size_t i = 0; i < count; i++)
		jobs[i].freed = jobs[i].signaled_end;
	return true;
}
