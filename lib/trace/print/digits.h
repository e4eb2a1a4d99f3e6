/* The innermost loops of printing. Each writes at @to, which has room, and returns the end. */
#ifndef KT_PRINT_DIGITS_H
#define KT_PRINT_DIGITS_H

#include "base/escape.h"

/* The room that any of these needs: they may write past the end that they return. */
#define KT_DIGITS_ROOM 32

/* Eight decimal digits of @n, below 10^8, a byte each and the first in the low byte. */
static inline u64 kt_eight_digits(u32 n)
{
	u64 fours = n / 10000 | (u64)(n % 10000) << 32;
	u64 hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
	u64 twos = hundreds | (fours - hundreds * 100) << 16;
	u64 tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);

	return tens | (twos - tens * 10) << 8;
}

static inline void kt_store_low_first(char *to, u64 bytes)
{
	if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
		bytes = __builtin_bswap64(bytes);
	memcpy(to, &bytes, sizeof(bytes));
}

/* The last @count digits, 1 to 8, of @n. */
static inline char *kt_put_digits(char *to, u32 n, unsigned int count)
{
	kt_store_low_first(to,
			   (kt_eight_digits(n) | UINT64_C(0x3030303030303030)) >> (64 - 8 * count));
	return to + count;
}

static inline char *kt_put_small(char *to, u32 n)
{
	u64 digits = kt_eight_digits(n);
	unsigned int zeros = (unsigned int)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;

	kt_store_low_first(to, (digits | UINT64_C(0x3030303030303030)) >> (8 * zeros));
	return to + 8 - zeros;
}

static inline __attribute__((always_inline)) char *kt_put_decimal(char *to, u64 n)
{
	const u64 e8 = 100000000;

	if (n < 10) {
		*to = (char)('0' + n);
		return to + 1;
	}
	if (n < e8)
		return kt_put_small(to, (u32)n);
	if (n < e8 * e8)
		to = kt_put_small(to, (u32)(n / e8));
	else
		to = kt_put_digits(kt_put_small(to, (u32)(n / e8 / e8)), (u32)(n / e8 % e8), 8);
	return kt_put_digits(to, (u32)(n % e8), 8);
}

static inline char *kt_put_signed(char *to, s64 n)
{
	*to = '-';
	return kt_put_decimal(to + (n < 0), n < 0 ? -(u64)n : (u64)n);
}

/* Eight hexadecimal digits as text, the first in the low byte. */
static inline u64 kt_eight_hex(u32 n)
{
	const u64 ones = UINT64_C(0x0101010101010101);
	u64 x = n;

	x = (x | x << 16) & UINT64_C(0x0000ffff0000ffff);
	x = (x | x << 8) & UINT64_C(0x00ff00ff00ff00ff);
	x = __builtin_bswap64((x | x << 4) & 15 * ones);
	return x + '0' * ones + ((x + 6 * ones) >> 4 & ones) * ('a' - '0' - 10);
}

/* With zeros in front up to @width digits, which is at most 16. */
static inline char *kt_put_hex(char *to, u64 n, unsigned int width)
{
	unsigned int count = (unsigned int)(67 - __builtin_clzll(n | 1)) / 4;

	count = kt_max(count, width);
	if (count > 8) {
		kt_store_low_first(to, kt_eight_hex((u32)(n >> 32)) >> (128 - 8 * count));
		to += count - 8;
		count = 8;
	}
	kt_store_low_first(to, kt_eight_hex((u32)n) >> (64 - 8 * count));
	return to + count;
}

/* How many bytes at the start of @s are printable ASCII. */
static inline size_t kt_plain_length(const char *s, size_t len)
{
	const u64 ones = UINT64_C(0x0101010101010101);
	size_t at = 0;

	for (u64 word; at + sizeof(word) <= len; at += sizeof(word)) {
		memcpy(&word, s + at, sizeof(word));
		if ((word | (word - ' ' * ones) | (word + ones)) & 0x80 * ones)
			break;
	}
	while (at < len && (u8)(s[at] - ' ') < 0x7f - ' ')
		at++;
	return at;
}

/* kt_escape_terminal(), quicker for text that needs nothing done. */
static inline void kt_put_traced(struct kt_buf *out, const char *s, size_t len)
{
	if (likely(kt_plain_length(s, len) == len))
		kt_buf_add(out, s, len);
	else
		kt_escape_terminal(out, s, len);
}

#endif
