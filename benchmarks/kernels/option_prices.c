// Library maths behind a small function: Black and Scholes's prices for a book of options.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double normal(double x)
{
    return 0.5 * erfc(-x * M_SQRT1_2);
}

void price(int n, double rate, const double *spot, const double *strike, const double *years,
           const double *volatility, const char *is_call, double *value)
{
    for (int i = 0; i < n; i++) {
        double spread = volatility[i] * sqrt(years[i]);
        double upper = (log(spot[i] / strike[i]) + rate * years[i]) / spread + 0.5 * spread;
        double discounted = strike[i] * exp(-rate * years[i]);
        double call = spot[i] * normal(upper) - discounted * normal(upper - spread);
        value[i] = is_call[i] ? call : call - spot[i] + discounted;
    }
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 200003;
    double *spot = malloc(n * sizeof *spot), *strike = malloc(n * sizeof *strike), *years = malloc(n * sizeof *years);
    double *volatility = malloc(n * sizeof *volatility), *value = malloc(n * sizeof *value), total = 0;
    char *is_call = malloc(n);
    for (int i = 0; i < n; i++) {
        spot[i] = 80 + i % 41;
        strike[i] = 70 + i % 67;
        years[i] = 0.25 + i % 13 / 4.0;
        volatility[i] = 0.1 + i % 7 / 20.0;
        is_call[i] = i % 3 != 0;
    }
    for (int scenario = 0; scenario < 100; scenario++) {
        price(n, 0.0005 * scenario, spot, strike, years, volatility, is_call, value);
        for (int i = 0; i < n; i += 101)
            total += value[i];
    }
    printf("total %.10e\n", total);
    return 0;
}
