// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "collect/source/kernel/nobtf.h"

#include <errno.h>
#include <string.h>

#include "abi/ulp.h"
#include "collect/source/kernel/objects.h"
#include "host/system.h"
#include "kernel_nobtf.skel.h"
#include "util/util.h"

/* Return hooks are attached first, so that every call that is seen to begin is seen to end. */
static int attach(struct kernel_nobtf_bpf *object, const struct driver *driver,
		  const struct maps *maps, bool wants_sends)
{
	int err;

	object->rodata->post_send_arguments += driver->extra_arguments;
	bpf_program__set_autoload(object->progs.post_send, wants_sends);
	bpf_program__set_autoload(object->progs.post_send_done, wants_sends);
	object_use_kprobes(object->obj);
	err = object_load(object->skeleton, maps);
	err = err ?: KPROBE(post_send_done_out, true, driver->post_send);
	err = err ?: KPROBE(post_send_done_in, false, driver->post_send);
	err = err ?: KPROBE(post_send_in, false, driver->post_send);
	err = err ?: KPROBE(poll_cq_done_out, true, driver->poll_cq);
	return err ?: KPROBE(poll_cq_done_in, false, driver->poll_cq);
}

void nobtf_hooks_start(struct nobtf_hooks *hooks, const struct driver *driver,
		       const struct maps *maps, bool wants_sends)
{
	int err;

	if (hooks->object || hooks->reasons)
		return;
	hooks->object = kernel_nobtf_object_open(maps);
	err = hooks->object ? attach(hooks->object, driver, maps, wants_sends) : -errno;
	if (err) {
		log_line("cannot hook %s: %s; -v says more", driver->module, strerror(-err));
		nobtf_hooks_stop(hooks);
		hooks->reasons = REASON(hook_failed);
		return;
	}
	log_debug("hooked %s, without BTF", driver->module);
	hooks->since_ns = clock_ns();
	hooks->reasons = system_kernel_is_before(6, 7) ? REASON(kprobe_misses) : 0;
}

void nobtf_hooks_stop(struct nobtf_hooks *hooks)
{
	kernel_nobtf_bpf__destroy(hooks->object);
	*hooks = (struct nobtf_hooks){};
}

/* While a driver has had no traffic, its counts of zero need no layout. */
static reason_set doubt(struct layout_proof proof, uint64_t *reported)
{
	bool is_in_doubt =
		proof.is_refuted || proof.unread != *reported || (proof.unread && !proof.is_proven);

	*reported = proof.unread;
	return is_in_doubt ? REASON(layout_unproven) : 0;
}

struct layout_doubts nobtf_hooks_collect(struct nobtf_hooks *hooks)
{
	if (!hooks->object)
		return (struct layout_doubts){};
	return (struct layout_doubts){ doubt(hooks->object->bss->wr_proof, &hooks->unread_posts),
				       doubt(hooks->object->bss->wc_proof, &hooks->unread_polls) };
}

uint64_t nobtf_hooks_skipped(const struct nobtf_hooks *hooks)
{
	return hooks->object ? object_misses(hooks->object->skeleton, NULL) : 0;
}
