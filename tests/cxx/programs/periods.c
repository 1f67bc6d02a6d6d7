// Subscripts that wrap round, in unsigned types.
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

void by_remainder(size_t n, const int *in, int *out) {
  for (size_t i = 0; i < n; i++) out[i] = in[(i + 1) % n] - 3 * in[(i + n - 1) % n];
}

void by_narrow_remainder(unsigned n, const int *in, int *out) {
  for (unsigned i = 0; i < n; i++) out[i] += in[(i + n - 2) % n];
}

void by_choice(size_t n, const int *in, int *out) {
  for (size_t i = 0; i < n; i++) {
    size_t next = i == n - 1 ? 0 : i + 1, before = i == 0 ? n - 1 : i - 1;
    out[i] += in[next] * in[before];
  }
}

void with_a_huge_period(size_t n, size_t period, size_t none, const int *in, int *out) {
  for (size_t i = 1; i < n; i++) out[i] += in[(i + period - 1) % period] + (i - 2 == none);
}

int main(void) {
  int in[700], out[700];
  for (int i = 0; i < 700; i++) in[i] = i * i % 23;
  for (int n = 0; n < 700; n += 1 + n / 2) {
    long total = 0;
    by_remainder(n, in, out);
    by_narrow_remainder(n, in, out);
    by_choice(n, in, out);
    with_a_huge_period(n, INT64_MAX, SIZE_MAX, in, out);
    with_a_huge_period(n, 5, 7, in, out);
    for (int i = 0; i < n; i++) total += (i + 1) * out[i];
    printf("%ld\n", total);
  }
}
