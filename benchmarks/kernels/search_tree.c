// The cost of the best binary search tree, by dynamic programming over intervals of growing length.
#include <stdio.h>
#include <stdlib.h>

double best_cost(int n, const double *weight_below, double cost[n + 1][n + 1])
{
    for (int length = 1; length <= n; length++)
        for (int i = 0; i + length <= n; i++) {
            int j = i + length;
            cost[i][j] = 1e300;
            for (int root = i; root < j; root++) {
                double both = cost[i][root] + cost[root + 1][j];
                if (both < cost[i][j])
                    cost[i][j] = both;
            }
            cost[i][j] += weight_below[j] - weight_below[i];
        }
    return cost[0][n];
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 1501;
    double *weight_below = calloc(n + 1, sizeof(double));
    for (int i = 1; i <= n; i++)
        weight_below[i] = weight_below[i - 1] + 1 + i * i % 37;
    printf("%.3f\n", best_cost(n, weight_below, calloc(n + 1, sizeof(double[n + 1]))));
}
