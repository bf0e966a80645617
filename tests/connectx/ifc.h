/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Access to the layouts of the firmware interface. They come from the kernel's mlx5_ifc.h, which
 * declares a byte for each bit, and which scripts/lab-header fetches.
 */
#ifndef CONNECTX_IFC_H
#define CONNECTX_IFC_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* What that header expects of the kernel. */
typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
#define BIT(n) (1UL << (n))
#define BIT_ULL(n) (1ULL << (n))
#define DECLARE_FLEX_ARRAY(type, name) type name[0]
#include <mlx5_ifc.h>

#define LAYOUT(type) struct mlx5_ifc_##type##_bits
#define FIELD(type, field) offsetof(LAYOUT(type), field), sizeof(((LAYOUT(type) *)0)->field)
#define SIZE(type) (sizeof(LAYOUT(type)) / 8)
#define AT(type, p, field) ((u8 *)(p) + offsetof(LAYOUT(type), field) / 8)
#define GET(type, p, field) bits_get(p, FIELD(type, field))
#define SET(type, p, field, value) bits_set(p, FIELD(type, field), value)
#define OP(name) MLX5_CMD_OP_##name

/* Fields for DEVX that the header leaves reserved: each is an offset and a width, in bits. */
#define CREATE_CQ_UMEM_OFFSET 0x280, 64
#define CREATE_CQ_UMEM_ID 0x2c0, 32
#define CQC_DBR_UMEM_ID 0x20, 32
#define QPC_DBR_UMEM_ID 0x720, 32

/* Object numbers, PSNs and CQ indices have this many bits. */
#define MASK24 0xffffffU

static inline u16 get16(const void *p)
{
	u16 value;

	memcpy(&value, p, sizeof(value));
	return be16toh(value);
}

static inline u32 get32(const void *p)
{
	u32 value;

	memcpy(&value, p, sizeof(value));
	return be32toh(value);
}

static inline u64 get64(const void *p)
{
	u64 value;

	memcpy(&value, p, sizeof(value));
	return be64toh(value);
}

static inline void put32(void *p, u32 value)
{
	value = htobe32(value);
	memcpy(p, &value, sizeof(value));
}

static inline void put64(void *p, u64 value)
{
	value = htobe64(value);
	memcpy(p, &value, sizeof(value));
}

/* A field is 64 aligned bits, or lies within one big-endian word. */
static inline u64 bits_get(const void *p, size_t at, size_t width)
{
	const u8 *word = (const u8 *)p + at / 32 * 4;

	if (width == 64)
		return get64(word);
	return get32(word) >> (32 - width - at % 32) & (BIT_ULL(width) - 1);
}

static inline void bits_set(void *p, size_t at, size_t width, u64 value)
{
	u8 *word = (u8 *)p + at / 32 * 4;
	u32 shift, mask;

	if (width == 64) {
		put64(word, value);
		return;
	}
	shift = 32 - width - at % 32;
	mask = (BIT_ULL(width) - 1) << shift;
	put32(word, (get32(word) & ~mask) | (value << shift & mask));
}

#endif
