// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#include "model/driver.h"

#include <rdma/ib_user_ioctl_verbs.h>
#include <string.h>

#include "util/util.h"

static const struct {
	const char *module;
	const char *provider;
	unsigned int traits;
} drivers[] = {
	[RDMA_DRIVER_MLX5] = { "mlx5_ib", "libmlx5",
			       DRIVER_LIVE_PSNS | DRIVER_READABLE_QUEUES | DRIVER_HAS_DC |
				       DRIVER_TELLS_ATTRIBUTES },
	[RDMA_DRIVER_MLX4] = { "mlx4_ib", "libmlx4", 0 },
	[RDMA_DRIVER_CXGB4] = { "iw_cxgb4", "libcxgb4", 0 },
	[RDMA_DRIVER_MTHCA] = { "ib_mthca", "libmthca", 0 },
	[RDMA_DRIVER_BNXT_RE] = { "bnxt_re", "libbnxt_re", 0 },
	[RDMA_DRIVER_OCRDMA] = { "ocrdma", "libocrdma", 0 },
	[RDMA_DRIVER_IRDMA] = { "irdma", "libirdma", 0 },
	[RDMA_DRIVER_VMW_PVRDMA] = { "vmw_pvrdma", "libvmw_pvrdma", 0 },
	[RDMA_DRIVER_QEDR] = { "qedr", "libqedr", 0 },
	[RDMA_DRIVER_HNS] = { "hns_roce_hw_v2", "libhns", 0 },
	[RDMA_DRIVER_RXE] = { "rdma_rxe", "librxe",
			      DRIVER_LIVE_PSNS | DRIVER_SOFTWARE | DRIVER_DOORBELL_BY_WRITE |
				      DRIVER_TELLS_ATTRIBUTES },
	[RDMA_DRIVER_HFI1] = { "hfi1", "libhfi1verbs", DRIVER_DOORBELL_BY_WRITE },
	[RDMA_DRIVER_QIB] = { "ib_qib", "libipathverbs", DRIVER_DOORBELL_BY_WRITE },
	[RDMA_DRIVER_EFA] = { "efa", "libefa", 0 },
	[RDMA_DRIVER_SIW] = { "siw", "libsiw", DRIVER_SOFTWARE | DRIVER_DOORBELL_BY_WRITE },
	[DRIVER_ID_ERDMA] = { "erdma", "liberdma", 0 },
};

bool driver_has(uint32_t id, enum driver_trait trait)
{
	return id < ARRAY_SIZE(drivers) && drivers[id].traits & trait;
}

const char *driver_module(uint32_t id)
{
	return id < ARRAY_SIZE(drivers) ? drivers[id].module : NULL;
}

const char *driver_provider(uint32_t id)
{
	return id < ARRAY_SIZE(drivers) ? drivers[id].provider : NULL;
}

const char *driver_module_over(const char *parent)
{
	static const struct {
		const char *name;
		enum rdma_driver_id id;
	} parents[] = {
		{ "mlx5_core", RDMA_DRIVER_MLX5 },  { "mlx5_core.sf", RDMA_DRIVER_MLX5 },
		{ "mlx4_core", RDMA_DRIVER_MLX4 },  { "cxgb4", RDMA_DRIVER_CXGB4 },
		{ "bnxt_en", RDMA_DRIVER_BNXT_RE }, { "ice", RDMA_DRIVER_IRDMA },
		{ "i40e", RDMA_DRIVER_IRDMA },	    { "qede", RDMA_DRIVER_QEDR },
		{ "hns3", RDMA_DRIVER_HNS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(parents); i++)
		if (!strcmp(parent, parents[i].name))
			return driver_module(parents[i].id);
	return parent;
}
