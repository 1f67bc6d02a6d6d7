// Lanes that are off must touch nothing: each row ends, or starts, at a page that cannot be read.
#include <cstdio>
#include <initializer_list>
#include <sys/mman.h>
#include <unistd.h>

template <class T> void chosen(int n, const T *wanted, const T *in, T *out) {
  for (int i = 0; i < n; i++)
    if (wanted[i]) out[i] = in[i] + 1;
}

template <class T> void added(int n, const T *in, T *out) {
  for (int i = 0; i < n; i++) out[i] += in[i];
}

template <class T> void woven(int n, const T *in, T *out) {
  for (int i = 0; i < n; i++) {
    T last = out[3 * i + 2];
    out[3 * i + 2] = out[3 * i];
    out[3 * i] = in[i];
    out[3 * i + 1] = last;
  }
}

template <class T> T largest(int n, const T *in) {
  T most = 0;
  for (int i = 0; i < n; i++) most = in[i] > most ? in[i] : most;
  return most;
}

template <class T> long outcome(int n, char *memory, long page) {
  T *in = (T *)(memory + page), *in_end = (T *)(memory + 3 * page);
  T *out = (T *)(memory + 4 * page), *out_end = (T *)(memory + 6 * page), wanted[300];
  long total = 0;
  for (int i = 0; i < 3 * n; i++) {
    in[i] = in_end[-1 - i] = i * 7 % 31;
    out[i] = out_end[-1 - i] = i % 5;
  }
  for (int i = 0; i < 300; i++) wanted[i] = i < n && (i % 7 || n % 2);
  chosen(300, wanted, in_end - n, out_end - n);
  added(n, in_end - n, out_end - n);
  added(n, in, out);
  woven(n, in_end - n, out_end - 3 * n);
  for (int i = 0; i < 3 * n; i++) total += (i + 1) * (long)(out_end[-1 - i] + 3 * out[i]);
  return total + (long)largest(n, in_end - n);
}

int main() {
  long page = sysconf(_SC_PAGESIZE);
  char *memory = (char *)mmap(nullptr, 7 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int first : {1, 4})
    if (mprotect(memory + first * page, 2 * page, PROT_READ | PROT_WRITE)) return 1;
  for (int n = 0; n < 100; n++)
    printf("%ld %ld %ld\n", outcome<char>(n, memory, page), outcome<short>(n, memory, page), outcome<float>(n, memory, page));
}
