// The directives are legal only for distinct arrays; overlapping calls must still be right.
#include <stdio.h>

void blend(int n, unsigned *to, const unsigned *from)
{
    #pragma clang loop reverse
    for (int i = 0; i < n; i++)
        to[i] = 3u * from[i] + 1u;
}

void transpose_add(int n, int stride, unsigned *to, const unsigned *from)
{
    #pragma clang loop(r,c) tile sizes(7,5)
    for (int r = 0; r < n; r++)
        for (int c = 0; c < n; c++)
            to[r * stride + c] = 5u * to[r * stride + c] + from[c * stride + r];
}

// The bound itself may live in the array being written.
void clear(const unsigned *count, unsigned *to)
{
    #pragma clang loop reverse
    for (unsigned k = 0; k < *count; k++)
        to[k] = 6u;
}

static unsigned pool[1000];

static void report(const char *what)
{
    unsigned digest = 0;
    for (unsigned p = 0; p < 1000; p++) {
        digest = digest * 31u + pool[p];
        pool[p] = p * 11u + 2u;
    }
    printf("%s x%08x\n", what, digest);
}

int main(void)
{
    report("start");
    blend(100, pool, pool + 500);              report("apart");
    blend(100, pool + 1, pool);                report("ahead");
    blend(100, pool, pool + 1);                report("behind");
    blend(100, pool + 99, pool);               report("one_shared");
    blend(100, pool, pool);                    report("same");
    transpose_add(18, 20, pool, pool + 500);   report("apart");
    transpose_add(18, 20, pool, pool);         report("in_place");
    transpose_add(18, 20, pool + 43, pool);    report("offset");
    transpose_add(18, 4, pool, pool + 500);    report("rows_overlap");
    clear(pool + 40, pool + 100);              report("bound_apart");
    clear(pool + 3, pool);                     report("bound_inside");
    return 0;
}
