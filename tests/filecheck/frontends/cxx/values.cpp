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
