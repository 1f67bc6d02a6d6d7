// RUN: xopt %s -X=-std=c++20 | filecheck %s
#include <cassert>
#include <vector>

// CHECK-LABEL: spelling = "an_iterator_counts"
// CHECK-NOT:   prog.while
// CHECK:       prog.loop
// CHECK:       prog.element
void an_iterator_counts(std::vector<double> &a) {
  for (auto it = a.begin(); it != a.end(); ++it) *it *= 2;
}

struct Pair {
  float x = 0, y = 0;
  Pair turned() const { return {y, -x}; }
};

// CHECK-LABEL: spelling = "a_class_is_its_scalars"
// CHECK:       prog.variable "p.0"{{.*}} !prog.ref<f32>
// CHECK-NEXT:  prog.variable "p.1"{{.*}} !prog.ref<f32>
void a_class_is_its_scalars(int n, Pair *a) {
  for (int i = 0; i < n; i++) {
    Pair p = a[i].turned();
    a[i] = p.turned();
  }
}

// CHECK-LABEL: spelling = "checks_come_first"
// CHECK:       precondition
// CHECK:       prog.loop
// CHECK-NOT:   prog.{{if|conditional|call}}
// CHECK:       prog.store
void checks_come_first(int n, int limit, std::vector<double> &a) {
  for (int i = 0; i < n; i++) {
    assert(i < limit);
    a.at(i) = 1;
  }
}

static const int offsets[2] = {-1, 7};
struct Near { float at[2]; };

// A short loop over a small array is written out, so that the array stays in scalars and the table is looked up.
// CHECK-LABEL: spelling = "short_loops_over_small_arrays"
// CHECK:       prog.variable "near.1"{{.*}} !prog.ref<f32>
// CHECK-NOT:   prog.loop
// CHECK:       prog.constant -1 : i32
// CHECK-NOT:   prog.loop
// CHECK:       prog.constant 7 : i32
void short_loops_over_small_arrays(int n, float *to, const float *from) {
  for (int i = 1; i < n; i++) {
    Near near;
    for (int k = 0; k < 2; k++) near.at[k] = from[i + offsets[k]];
    to[i] = near.at[0] * near.at[1];
  }
}

// CHECK-LABEL: spelling = "a_vector_bounds_a_gather"
// CHECK:       prog.variable "from" <{{.*}}flags = [may_overlap
void a_vector_bounds_a_gather(std::vector<float> &to, const std::vector<float> &from, const int *at) {
  for (unsigned i = 0; i < 9999; i++) to[i] = from[at[i]];
}

// CHECK-LABEL: spelling = "a_flat_copy_gets_rows"
// CHECK:       prog.loop(%row)
// CHECK:       prog.loop(%column)
void a_flat_copy_gets_rows(int n, std::vector<float> &u, std::vector<float> &v) {
  for (int t = 0; t < 9; t++) {
    for (int i = 1; i < n; i++)
      for (int j = 0; j < n; j++) v[i * n + j] = u[(i - 1) * n + j];
    u = v;
  }
}
