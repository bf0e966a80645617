// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * A ConnectX-6 on a 16 GT/s link of 16 lanes. QEMU emulates the BAR's register and the MSI-X table.
 * Not modelled: SR-IOV, AER, function reset, and write combining.
 */
#include <err.h>
#include <linux/pci_regs.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "pci.h"

enum {
	MELLANOX = 0x15b3,
	CONNECTX_6 = 0x101b,
	SUBSYSTEM = 0x0007
};
enum {
	CLASS_ETHERNET = 0x0200,
	CLASS_INFINIBAND = 0x0207
};
/* Where the capabilities are in the configuration space, and MSI-X's structures in BAR 0. */
enum {
	EXPRESS = 0x60,
	MSIX = 0x9c,
	MSIX_TABLE = 0x4000,
	MSIX_PENDING = 0x5000
};
enum {
	EXPRESS_VERSION = 2,
	LANES = 16 << PCI_EXP_LNKSTA_NLW_SHIFT,
	SPEEDS_UP_TO_16GT = 0x1e
};

static u8 config[PCI_CONFIG_BYTES];
static int vectors[PCI_VECTORS];

static void put(u32 offset, u32 value, size_t size)
{
	value = htole32(value);
	memcpy(config + offset, &value, size);
}

void pci_init(bool infiniband)
{
	put(PCI_VENDOR_ID, MELLANOX, 2);
	put(PCI_DEVICE_ID, CONNECTX_6, 2);
	put(PCI_SUBSYSTEM_VENDOR_ID, MELLANOX, 2);
	put(PCI_SUBSYSTEM_ID, SUBSYSTEM, 2);
	put(PCI_STATUS, PCI_STATUS_CAP_LIST, 2);
	put(PCI_CLASS_DEVICE, infiniband ? CLASS_INFINIBAND : CLASS_ETHERNET, 2);
	put(PCI_BASE_ADDRESS_0, PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH, 4);
	put(PCI_CAPABILITY_LIST, EXPRESS, 1);

	put(EXPRESS + PCI_CAP_LIST_ID, PCI_CAP_ID_EXP, 1);
	put(EXPRESS + PCI_CAP_LIST_NEXT, MSIX, 1);
	put(EXPRESS + PCI_EXP_FLAGS, EXPRESS_VERSION, 2);
	put(EXPRESS + PCI_EXP_LNKCAP, PCI_EXP_LNKCAP_SLS_16_0GB | LANES, 4);
	put(EXPRESS + PCI_EXP_LNKSTA, PCI_EXP_LNKSTA_CLS_16_0GB | LANES, 2);
	put(EXPRESS + PCI_EXP_LNKCAP2, SPEEDS_UP_TO_16GT, 4);

	put(MSIX + PCI_CAP_LIST_ID, PCI_CAP_ID_MSIX, 1);
	put(MSIX + PCI_MSIX_FLAGS, PCI_VECTORS - 1, 2);
	put(MSIX + PCI_MSIX_TABLE, MSIX_TABLE, 4);
	put(MSIX + PCI_MSIX_PBA, MSIX_PENDING, 4);

	for (u32 vector = 0; vector < PCI_VECTORS; vector++)
		vectors[vector] = -1;
}

void pci_config_read(u64 offset, u8 *data, u32 count)
{
	memcpy(data, config + offset, count);
}

void pci_config_write(u64 offset, const u8 *data, u32 count)
{
	if (offset == PCI_COMMAND)
		memcpy(config + offset, data, MIN(count, sizeof(u16)));
}

void pci_set_vector(u32 vector, int fd)
{
	if (vectors[vector] >= 0)
		close(vectors[vector]);
	vectors[vector] = fd;
}

void pci_interrupt(u32 vector)
{
	if (vector < PCI_VECTORS && vectors[vector] >= 0 && eventfd_write(vectors[vector], 1))
		err(1, "interrupting");
}
