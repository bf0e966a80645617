/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Big-endian numbers at any alignment, as the card's queues have them. */
#ifndef COLLECT_SOURCE_MLX5_BYTES_H
#define COLLECT_SOURCE_MLX5_BYTES_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t bytes_32(const uint8_t *at)
{
	uint32_t word;

	memcpy(&word, at, sizeof(word));
	return be32toh(word);
}

static inline uint16_t bytes_16(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static inline uint32_t bytes_24(const uint8_t *at)
{
	return (uint32_t)bytes_16(at) << 8 | at[2];
}

#endif
