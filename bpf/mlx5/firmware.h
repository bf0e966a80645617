/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Reports the commands that the NIC's firmware refuses, from mlx5_core's tracepoint. */
#ifndef BPF_MLX5_FIRMWARE_H
#define BPF_MLX5_FIRMWARE_H

#include "lib/raw_event.h"

/* An asynchronous command ends in an interrupt, so the current task may be unrelated to it. */
SEC("raw_tracepoint/mlx5_cmd")
int firmware(struct bpf_raw_tracepoint_args *ctx)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct raw_event *raw = raw_event_start(RAW_EVENT_FIRMWARE, true);
	struct firmware_facts *facts;

	if (!raw)
		return 0;
	if (!(BPF_CORE_READ(task, flags) & PF_KTHREAD)) {
		process_describe(&raw->owner, task);
		raw->thread = bpf_get_current_pid_tgid();
	}
	facts = &raw->firmware;
	bpf_probe_read_kernel_str(facts->command, FIRMWARE_NAME_SIZE, (const void *)ctx->args[0]);
	facts->opcode = (__u16)ctx->args[1];
	facts->op_mod = (__u16)ctx->args[2];
	bpf_probe_read_kernel_str(facts->status, FIRMWARE_NAME_SIZE, (const void *)ctx->args[3]);
	facts->syndrome = ctx->args[5];
	raw->error = -(int)ctx->args[6];
	raw_event_send(raw);
	return 0;
}

#endif
