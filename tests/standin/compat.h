/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* What differs between the lab's kernels. A release between two of those may need other bounds. */
#ifndef STANDIN_COMPAT_H
#define STANDIN_COMPAT_H

#include <linux/version.h>

#define SINCE(major, minor) (LINUX_VERSION_CODE >= KERNEL_VERSION(major, minor, 0))

#if SINCE(5, 13)
typedef u32 port_t;
#else
typedef u8 port_t;
#endif

#if SINCE(7, 2)
#define ib_umem_get ib_umem_get_va
#endif

#endif
