// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* Checks the kernel and our privileges, and then runs the other checks. */
#include "collect/doctor/doctor.h"

#include <linux/capability.h>
#include <sys/utsname.h>

#include "collect/discovery/children.h"
#include "host/system.h"

static void check_kernel(struct doctor_report *report)
{
	bool old = system_kernel_is_before(5, 10), btf = system_has_kernel_btf();
	struct utsname system = {};

	uname(&system);
	doctor_report_add(report, topic_of("kernel", ""), old ? CHECK_WARN : CHECK_OK,
			  "use Linux 5.10 or later, unless the sources below load all the same",
			  "Linux %s on %s", system.release, system.machine);
	doctor_report_add(report, topic_of("btf", ""), btf ? CHECK_OK : CHECK_FAIL,
			  "use a kernel built with CONFIG_DEBUG_INFO_BTF=y, and mount /sys",
			  btf ? "the kernel has BTF" :
				"the kernel has no BTF (/sys/kernel/btf/vmlinux)");
	if (system_has_ftrace_off())
		doctor_report_add(report, topic_of("ftrace", ""), CHECK_FAIL, SYSTEM_TURN_FTRACE_ON,
				  "switched off, so no hook on a kernel function would fire");
}

static void check_privileges(struct doctor_report *report)
{
	struct topic topic = topic_of("privileges", "");

	if (!system_is_privileged())
		doctor_report_add(report, topic, CHECK_FAIL,
				  "run it with sudo, or give its container CAP_SYS_ADMIN",
				  "not root, which tracing needs; `rdmasnoop qps` does not");
	else if (!system_has_capability(CAP_SYS_PTRACE))
		doctor_report_add(
			report, topic, CHECK_WARN, "give its container CAP_SYS_PTRACE",
			"other users' processes cannot be read, so their traffic is unseen");
	else if (!system_sees_all_processes())
		doctor_report_add(report, topic, CHECK_WARN,
				  "give its container the host's (--pid host, or hostPID)",
				  "processes outside this pid namespace are unseen");
	else
		doctor_report_add(report, topic, CHECK_OK, NULL, "root, and sees every process");
}

static void check_system(struct doctor *doctor)
{
	enum lockdown lockdown = system_lockdown();
	static const char *const details[] = {
		[LOCKDOWN_UNKNOWN] = "none is shown under /sys/kernel/security",
		[LOCKDOWN_NONE] = "none",
		[LOCKDOWN_INTEGRITY] = "integrity, which allows tracing",
		[LOCKDOWN_CONFIDENTIALITY] =
			"confidentiality, which keeps BPF from reading the kernel",
	};

	check_kernel(doctor->report);
	check_privileges(doctor->report);
	doctor_report_add(doctor->report, topic_of("lockdown", ""),
			  lockdown == LOCKDOWN_CONFIDENTIALITY ? CHECK_FAIL : CHECK_OK,
			  "boot with lockdown=integrity", "%s", details[lockdown]);
}

int doctor_examine(struct doctor_report *report, const struct trace_settings *settings)
{
	struct doctor doctor = { .report = report, .settings = settings };
	struct registry *registry = &doctor.inventory.registry;
	int err;

	inventory_init(&doctor.inventory, &settings->filter);
	err = preflight_owners(registry, settings->host_root);
	if (!err && settings->filter.children)
		err = children_follow(NULL, &registry->owners, NULL);
	if (!err) {
		check_system(&doctor);
		doctor_check_devices(&doctor);
		if (!LIST_EMPTY(&registry->devices.list))
			err = preflight_device_filter(registry);
	}
	if (!err) {
		doctor_check_sources(&doctor);
		doctor_check_processes(&doctor);
	}
	inventory_clear(&doctor.inventory);
	return err;
}
