// Unsigned, narrow and down-counting indices: no generated bound may wrap, even for an empty range.
#include <stddef.h>
#include <stdio.h>

void scale(size_t first, size_t count, unsigned *values)
{
    #pragma clang loop reverse
    for (size_t i = first; i < count; i += 3)
        values[i] = values[i] * 7u + (unsigned)i;
}

void shift_up(unsigned count, unsigned carry, unsigned *values)
{
    #pragma clang loop unrolling factor(3)
    for (unsigned i = count; i-- > 0;)
        values[i + 1] = carry * values[i] + 1u;
}

void count_levels(unsigned char top, unsigned *values)
{
    #pragma clang loop tile sizes(100)
    for (unsigned char level = 7; level < top; ++level)
        values[level] += values[level - 1] ^ level;
}

int main(void)
{
    static const unsigned counts[] = {0, 1, 2, 3, 10, 208, 255};
    for (int s = 0; s < 7; s++) {
        unsigned values[260], digest = 0;
        for (unsigned p = 0; p < 260; p++)
            values[p] = p * p + 1;
        scale(0, counts[s], values);
        scale(2, counts[s], values);
        shift_up(counts[s], 5, values);
        count_levels((unsigned char)counts[s], values);
        for (unsigned p = 0; p < 260; p++)
            digest = digest * 31u + values[p];
        printf("count %u: x%08x\n", counts[s], digest);
    }
    return 0;
}
