// RUN: xopt %s -s target=gpu -s directive=openacc -s auto -p to-source -t cxx | grep -v '^// ' | filecheck %s

// CHECK:      a_length = {{.*}}m{{.*}}n
// CHECK:      acc data copy(a[0:a_length])
// CHECK:      acc parallel loop gang vector collapse(2)
// CHECK-NEXT: for (int i
// CHECK-NEXT: for (int j
void section_from_the_subscripts(int m, int n, double *a) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) a[i * n + j] = i + j;
}

// CHECK-LABEL: void may_be_shorter
// CHECK-NOT:   pragma
void may_be_shorter(int n, double *restrict a, const double *restrict b) {
    for (int i = 0; i < n; i++)
        if (a[i] > 0) a[i] = b[i];
}
