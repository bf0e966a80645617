/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The PCI function: its configuration space and its MSI-X vectors. */
#ifndef CONNECTX_PCI_H
#define CONNECTX_PCI_H

#include "util.h"

#define PCI_VECTORS 16
#define PCI_CONFIG_BYTES 4096
#define BAR_PAGES 8192U
/* The pages of BAR 0 below this one trap. The rest are UARs: plain memory that nothing reads. */
#define FIRST_UAR 16U

void pci_init(bool infiniband);
/* The range is within PCI_CONFIG_BYTES. */
void pci_config_read(u64 offset, u8 *data, u32 count);
void pci_config_write(u64 offset, const u8 *data, u32 count);
/* Takes the eventfd over. With -1, the vector has none. */
void pci_set_vector(u32 vector, int fd);
void pci_interrupt(u32 vector);

#endif
