/* The primitives in NEON for 64-bit Arm. It has no masks and no compress, but can shuffle bytes. */
#include <arm_neon.h>

#define SMALL_TABLE 16
typedef Ints Mask; /* all ones, or 0 */
#define INTS(v) ((uint32x4_t)(v))
#define FLOATS(v) ((float32x4_t)(v))

static const uint64_t COUNTS[16] = {ROWS_16(COUNT_AT, 0)}, SOURCES[16] = {ROWS_16(SOURCE_AT, 0)};

PRIMITIVE Ints widen(uint32_t bytes) {
    return (Ints)vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes))));
}
PRIMITIVE Ints lane_bits(void) { return (Ints){1, 2, 4, 8}; }
PRIMITIVE Mask mask_of(unsigned bits) {
    return (Ints)vtstq_u32(INTS(spread(bits)), INTS(lane_bits()));
}
PRIMITIVE unsigned bits_of_mask(Mask lanes) { return vaddvq_u32(INTS(lanes & lane_bits())); }
PRIMITIVE uint8x16_t bytes_at(Ints places) {
    return (uint8x16_t)(places * 0x04040404 + 0x03020100);
}
PRIMITIVE Ints pick(Ints values, Ints places) {
    return (Ints)vqtbl1q_u8((uint8x16_t)values, bytes_at(places));
}

PRIMITIVE Ints load_first(const void *from, int64_t count, Ints rest) {
    for (int lane = 0; lane < 4; lane++)
        if (lane < count) rest[lane] = ((const uint32_t *)from)[lane];
    return rest;
}
PRIMITIVE void store_first(void *to, int64_t count, Ints v) {
    for (int lane = 0; lane < 4; lane++)
        if (lane < count) ((uint32_t *)to)[lane] = v[lane];
}

PRIMITIVE Mask top_mask(Ints v) { return (Ints)((SignedInts)v >> 31); }
PRIMITIVE unsigned top_bits(Ints v) { return bits_of_mask(top_mask(v)); }
PRIMITIVE unsigned equal_bits(Ints one, Ints other) { return bits_of_mask((Ints)(one == other)); }
PRIMITIVE unsigned nonzero_bits(const uint8_t *from, int64_t count) {
    uint32_t bytes;
    __builtin_memcpy(&bytes, from, 4);
    return top_bits(-widen(bytes)) & first_bits(count);
}
#undef count_bits
#define count_bits(bits) ((int)(0x4332322132212110 >> 4 * (bits) & 7))

PRIMITIVE Ints with_top_bits(Ints v, unsigned bits) { return v | mask_of(bits) << 31; }
PRIMITIVE Ints blend(unsigned bits, Ints chosen, Ints rest) {
    return (Ints)vbslq_u32(INTS(mask_of(bits)), INTS(chosen), INTS(rest));
}
PRIMITIVE Ints compress(Ints v, unsigned bits) { return pick(v, widen(SOURCES[bits])); }
PRIMITIVE Ints count_before(unsigned bits) { return widen(COUNTS[bits]); }
PRIMITIVE Ints count_byte_bits(Ints v) { return (Ints)vcntq_u8((uint8x16_t)v); }
PRIMITIVE Ints prefix_sum(Ints v) {
    v += (Ints)vextq_u32(INTS(spread(0)), INTS(v), 3);
    return v + (Ints)vextq_u32(INTS(spread(0)), INTS(v), 2);
}
PRIMITIVE Ints lower(Ints one, Ints other) {
    return (Ints)vminq_u32((uint32x4_t)one, (uint32x4_t)other);
}
PRIMITIVE Ints higher(Ints one, Ints other) {
    return (Ints)vmaxq_u32((uint32x4_t)one, (uint32x4_t)other);
}
PRIMITIVE Ints spread_last(Ints v) { return spread(v[3]); }

PRIMITIVE Ints look_up_small(const int32_t *table, int64_t size, Ints places) {
    return (Ints)vqtbl4q_u8(vld1q_u8_x4((const uint8_t *)table), bytes_at(places & 15));
}
PRIMITIVE Ints gather(const int32_t *table, const uint32_t *places, uint32_t mask, int shift) {
    Ints found;
    for (int lane = 0; lane < 4; lane++) found[lane] = table[(places[lane] & mask) >> shift];
    return found;
}
PRIMITIVE Floats permute(Floats v, Ints places) { return (Floats)pick((Ints)v, places); }

PRIMITIVE Floats quotient(Floats one, Floats other) { return one / other; }
PRIMITIVE Floats larger(Floats one, Floats other) {
    return (Floats)vmaxq_f32(FLOATS(one), FLOATS(other));
}
PRIMITIVE float largest(Floats v) { return vmaxvq_f32(FLOATS(v)); }
PRIMITIVE Mask at_most(Mask lanes, Ints v, Ints limit) { return lanes & (Ints)(v <= limit); }
PRIMITIVE Floats larger_where(Mask lanes, Floats one, Floats other) {
    return (Floats)vbslq_f32(INTS(lanes), FLOATS(larger(one, other)), FLOATS(one));
}
