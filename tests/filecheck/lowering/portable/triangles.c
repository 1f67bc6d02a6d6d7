// RUN: xopt %s -s auto=true -p to-source -t cxx | grep -v '^//' | filecheck %s
double *cell(unsigned i, unsigned j);

// Unrolling keeps the order, so a call that nothing is known of does not stand in its way.
// CHECK-LABEL: void small(
// CHECK-NEXT:  unsigned idx = 0;
// CHECK-NEXT:  *cell((unsigned)0, (unsigned)0) = packed[idx++];
// CHECK-NEXT:  *cell((unsigned)1, (unsigned)0) = packed[idx++];
// CHECK-NEXT:  *cell((unsigned)1, (unsigned)1) = packed[idx++];
// CHECK-NEXT:  }
void small(const float *packed) {
  unsigned idx = 0;
  for (unsigned i = 0; i < 2; ++i)
    for (unsigned j = 0; j <= i; ++j) *cell(i, j) = packed[idx++];
}

// CHECK-LABEL: void large(
// CHECK-NEXT:  unsigned idx = 0;
// CHECK-NEXT:  for (unsigned i = 0; i < 40; ++i)
// CHECK-NEXT:    for (unsigned j = 0; j <= i; ++j) *cell(i, j) = packed[idx++];
void large(const float *packed) {
  unsigned idx = 0;
  for (unsigned i = 0; i < 40; ++i)
    for (unsigned j = 0; j <= i; ++j) *cell(i, j) = packed[idx++];
}
