// RUN: xopt %s -p to-scheduled --decisions -o /dev/null 2>&1 | filecheck %s

// CHECK:      decision: scheduled
// CHECK-NEXT: loop(t) slant
// CHECK:      loop(t_tile) parallelize_thread
void a_flat_copy_gets_rows(int n, int m, int steps, double *u, double *v) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 0; j < m; j++) v[i * m + j] = u[(i - 1) * m + j] + u[(i + 1) * m + j];
        for (int k = 0; k < n * m; k++) u[k] = v[k];
    }
}

// Taken as one nest, it would run only where `size` is at most a row.
// CHECK:      decision: scheduled
// CHECK-NEXT: loop(j) vectorize
// CHECK:      decision: scheduled
// CHECK-NEXT: loop(k) vectorize
void a_flat_copy_of_unknown_size(int n, int m, int size, int steps, double *u, double *v) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 0; j < m; j++) v[i * m + j] = u[(i - 1) * m + j] + u[(i + 1) * m + j];
        for (int k = 0; k < size; k++) u[k] = v[k];
    }
}
