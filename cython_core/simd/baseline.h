/* The primitives in plain C, for one lane. */
#define SMALL_TABLE 0
typedef int Mask;

PRIMITIVE Ints load_first(const void *from, int64_t count, Ints rest) {
    return count > 0 ? load(from) : rest;
}
PRIMITIVE void store_first(void *to, int64_t count, Ints v) {
    if (count > 0) store(to, v);
}

PRIMITIVE unsigned top_bits(Ints v) { return v[0] >> 31; }
PRIMITIVE unsigned equal_bits(Ints one, Ints other) { return one[0] == other[0]; }
PRIMITIVE unsigned nonzero_bits(const uint8_t *from, int64_t count) { return *from != 0; }
#undef count_bits
#define count_bits(bits) (bits)

PRIMITIVE Ints with_top_bits(Ints v, unsigned bits) { return spread(v[0] | bits << 31); }
PRIMITIVE Ints blend(unsigned bits, Ints chosen, Ints rest) {
    return spread(rest[0] ^ ((rest[0] ^ chosen[0]) & -bits));
}
PRIMITIVE Ints compress(Ints v, unsigned bits) { return v; }
PRIMITIVE Ints count_before(unsigned bits) { return spread(0); }
PRIMITIVE Ints count_byte_bits(Ints v) { return spread(__builtin_popcount(v[0])); }
PRIMITIVE Ints prefix_sum(Ints v) { return v; }
PRIMITIVE Ints lower(Ints one, Ints other) { return one[0] < other[0] ? one : other; }
PRIMITIVE Ints higher(Ints one, Ints other) { return one[0] < other[0] ? other : one; }
PRIMITIVE Ints spread_last(Ints v) { return v; }

PRIMITIVE Ints look_up_small(const int32_t *table, int64_t size, Ints places) { return spread(0); }
PRIMITIVE Ints gather(const int32_t *table, const uint32_t *places, uint32_t mask, int shift) {
    return spread(table[(*places & mask) >> shift]);
}
PRIMITIVE Floats permute(Floats v, Ints places) { return v; }

PRIMITIVE Floats quotient(Floats one, Floats other) { return one / other; }
PRIMITIVE Floats larger(Floats one, Floats other) { return one[0] > other[0] ? one : other; }
PRIMITIVE float largest(Floats v) { return v[0]; }
PRIMITIVE Mask top_mask(Ints v) { return top_bits(v); }
PRIMITIVE Mask at_most(Mask lanes, Ints v, Ints limit) { return lanes & (v[0] <= limit[0]); }
PRIMITIVE Floats larger_where(Mask lanes, Floats one, Floats other) {
    return lanes ? larger(one, other) : one;
}
