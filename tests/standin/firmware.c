// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Refusing a command as a card's firmware does: through the real mlx5_core's tracepoint. */
#include <linux/module.h>
#include <linux/tracepoint.h>

#include "standin.h"

#define BAD_PARAMETER 3

typedef int refusal_fn(void *unused, const char *command, u16 opcode, u16 op_mod,
		       const char *status_text, u8 status, u32 syndrome, int err);

struct search {
	struct notifier_block block;
	struct tracepoint *found;
};

/* It is not exported. A new notifier is told of every module that is loaded. */
static int find(struct notifier_block *block, unsigned long action, void *data)
{
	struct module *module = ((struct tp_module *)data)->mod;

	for (unsigned int i = 0; i < module->num_tracepoints; i++) {
		struct tracepoint *point = tracepoint_ptr_deref(&module->tracepoints_ptrs[i]);

		if (!strcmp(point->name, "mlx5_cmd"))
			container_of(block, struct search, block)->found = point;
	}
	return NOTIFY_OK;
}

int standin_refuse(u16 opcode)
{
	struct search search = { .block.notifier_call = find };

	register_tracepoint_module_notifier(&search.block);
	unregister_tracepoint_module_notifier(&search.block);
	if (!search.found)
		return -ENODEV;
	preempt_disable();
	((refusal_fn *)search.found->iterator)(NULL, "CREATE_QP", opcode, 0, "bad parameter",
					       BAD_PARAMETER, STANDIN_SYNDROME, -EINVAL);
	preempt_enable();
	return -EREMOTEIO;
}
