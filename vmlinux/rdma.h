/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The fields of the RDMA modules' types that bpf/ reads. These need the modules' BTF. */
#ifndef VMLINUX_RDMA_H
#define VMLINUX_RDMA_H

#include "core.h"
#include <linux/socket.h>
#include <rdma/ib_user_ioctl_verbs.h>

/* CO-RE matches an enum field only with an enum. The values are those of the user-space ABI. */
enum ib_qp_type {
	IB_QPT_SMI,
};

enum ib_qp_state {
	IB_QPS_RESET,
};

enum ib_wr_opcode {
	IB_WR_RDMA_READ_WITH_INV = 11,
};

enum ib_wc_status {
	IB_WC_SUCCESS,
};

enum ib_wc_opcode {
	IB_WC_RECV = 1 << 7,
	IB_WC_RECV_RDMA_WITH_IMM,
};

enum ib_mtu {
	IB_MTU_256 = 1,
};

enum ib_gid_type {
	IB_GID_TYPE_IB,
};

enum rdma_ah_attr_type {
	RDMA_AH_ATTR_TYPE_IB = 1,
};

enum rdma_restrack_type {
	RDMA_RESTRACK_QP = 2,
};

enum ib_event_type {
	IB_EVENT_CQ_ERR,
};

enum rdma_cm_event_type {
	RDMA_CM_EVENT_ADDR_RESOLVED,
};

#define IB_AH_GRH 1
#define IB_QP_CREATE_SOURCE_QPN (1 << 10)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rdma_restrack_entry {
	__u32 id;
	__u8 no_track : 1;
	struct task_struct *task;
	const char *kern_name;
};

struct rdma_restrack_root {
	struct xarray xa;
};

struct ib_device_ops {
	enum rdma_driver_id driver_id;
};

struct ib_device {
	struct ib_device_ops ops;
	struct rdma_restrack_root *res;
	char name[64];
	__u32 index;
};

struct ib_ucontext {
	struct ib_device *device;
	struct rdma_restrack_entry res;
};

struct ib_udata {
	const void *inbuf;
	unsigned long inlen;
};

struct ib_umem {
	struct mm_struct *owning_mm;
	unsigned long address;
	__u32 is_dmabuf : 1;
};

struct ib_uobject {
	__u64 user_handle;
	struct ib_uverbs_file *ufile;
	int id;
	struct ib_ucontext *context;
	void *object;
	struct list_head list;
};

struct ib_uevent_object {
	struct ib_uobject uobject;
};

struct ib_uqp_object {
	struct ib_uevent_object uevent;
};

struct ib_uverbs_device {
	struct cdev cdev;
};

struct ib_uverbs_file {
	struct ib_uverbs_device *device;
	struct list_head uobjects;
};

struct ib_pd {
	struct ib_device *device;
	struct rdma_restrack_entry res;
};

struct ib_cq {
	struct ib_device *device;
	struct ib_ucq_object *uobject;
	int cqe;
	struct rdma_restrack_entry res;
};

union ib_gid {
	__u8 raw[16];
};

struct ib_gid_attr {
	union ib_gid gid;
	enum ib_gid_type gid_type;
};

struct ib_qp {
	struct ib_device *device;
	struct ib_pd *pd;
	struct ib_cq *send_cq;
	struct ib_cq *recv_cq;
	struct ib_qp *real_qp;
	struct ib_uqp_object *uobject;
	const struct ib_gid_attr *av_sgid_attr;
	__u32 qp_num;
	enum ib_qp_type qp_type;
	__u32 port;
	struct rdma_restrack_entry res;
};

struct ib_global_route {
	union ib_gid dgid;
};

struct ib_ah_attr {
	__u16 dlid;
};

struct rdma_ah_attr {
	struct ib_global_route grh;
	__u8 ah_flags;
	enum rdma_ah_attr_type type;
	struct ib_ah_attr ib;
};

struct ib_qp_attr {
	enum ib_qp_state qp_state;
	enum ib_mtu path_mtu;
	__u32 rq_psn;
	__u32 sq_psn;
	__u32 dest_qp_num;
	int qp_access_flags;
	struct rdma_ah_attr ah_attr;
	__u8 max_rd_atomic;
	__u8 max_dest_rd_atomic;
};

struct ib_sge {
	__u32 length;
};

struct ib_send_wr {
	struct ib_send_wr *next;
	struct ib_sge *sg_list;
	int num_sge;
	enum ib_wr_opcode opcode;
	__u64 wr_id;
	int send_flags;
};

struct ib_wc {
	__u64 wr_id;
	enum ib_wc_status status;
	enum ib_wc_opcode opcode;
	__u32 vendor_err;
	__u32 byte_len;
	struct ib_qp *qp;
};

struct ib_srq {
	struct ib_pd *pd;
};

struct ib_wq {
	struct ib_pd *pd;
};

struct ib_mr {
	struct ib_pd *pd;
	__u64 length;
};

struct ib_event {
	struct ib_device *device;
	union {
		struct ib_qp *qp; /* or another kind of object */
		__u32 port_num;
	} element;
	enum ib_event_type event;
};

struct rdma_addr {
	struct __kernel_sockaddr_storage src_addr;
	struct __kernel_sockaddr_storage dst_addr;
};

struct rdma_route {
	struct rdma_addr addr;
};

struct rdma_cm_id {
	struct ib_device *device;
	struct rdma_route route;
	__u32 port_num;
};

struct rdma_id_private {
	struct rdma_cm_id id;
	__u32 qp_num;
	struct rdma_restrack_entry res;
};

struct rdma_cm_event {
	enum rdma_cm_event_type event;
	int status;
};

#pragma clang attribute pop

#endif
