// Dynamic programming in one row, from the top down, at distances that come from the data.
#include <stdio.h>
#include <stdlib.h>

void pack(int items, int capacity, const int *weight, const int *worth, int *best)
{
    for (int item = 0; item < items; item++)
        for (int room = capacity; room >= weight[item]; room--)
            if (best[room - weight[item]] + worth[item] > best[room])
                best[room] = best[room - weight[item]] + worth[item];
}

int main(int argc, char **argv)
{
    int items = argc > 1 ? atoi(argv[1]) : 9001, capacity = argc > 2 ? atoi(argv[2]) : 150001;
    int *weight = malloc(items * sizeof(int)), *worth = malloc(items * sizeof(int));
    int *best = calloc(capacity + 1, sizeof(int));
    for (int item = 0; item < items; item++) {
        weight[item] = 1 + item * 37 % 499;
        worth[item] = 1 + item * 91 % 617;
    }
    pack(items, capacity, weight, worth, best);
    printf("best %d %d\n", best[capacity], best[capacity / 3]);
    return 0;
}
