#include <complex.h>
#include <stdbool.h>

typedef struct { int count; float share; double total; } mixed;
typedef struct { float parts[3]; } triple;
typedef struct { double parts[5]; } large;

triple turned(triple value, large extra);

mixed scaled(mixed value, signed char by) { return (mixed){value.count * by, value.share * by, value.total * by}; }

large widened(triple a, large b) {
  triple other = turned(a, b);
  for (int i = 0; i < 3; i++) b.parts[i] += other.parts[i];
  return b;
}

/* One vector register is left for `e`, so it goes on the stack and `f` takes the register. */
float complex crowded(double complex a, double complex b, double complex c, double d, double complex e, float complex f) {
  return a + b + c + d + e * f;
}

bool is_letter(char c) { return c >= 'a' && c <= 'z'; }

void call_back(void (*hook)(int)) { hook(40), hook(2); }
