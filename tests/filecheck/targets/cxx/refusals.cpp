// RUN: xopt %s -p to-source -t cxx --split-input-file --verify-diagnostics > /dev/null
int printf(const char *, ...);
#define SHOW printf("%d", i)
void hidden() {
#pragma clang loop unrolling full
  for (int i = 0; i < 2; i++) SHOW; // expected-error {{a macro hides a variable that has changed [cannot-print]}}
}
// -----
void shared(double *a) {
#pragma omp for
#pragma omp unroll full
  for (int i = 0; i < 2; i++) a[i] = 0; // expected-error {{leave no loop for the parallel construct}}
}
// -----
template <typename T> void clear(double *a) {
#pragma clang loop unrolling full
  for (int i = 0; i < T::size; i++) a[i] = 0; // expected-error {{C++ cannot tell them apart here}}
}
struct Two { static const int size = 2; };
struct Three { static const int size = 3; };
void both(double *a) { clear<Two>(a), clear<Three>(a); }
