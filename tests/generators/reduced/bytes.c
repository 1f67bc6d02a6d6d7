#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROOM = 1000 };
static uint8_t plain[3 * ROOM];
static int8_t offset[ROOM + 2];
static int16_t wide[ROOM];
static int results[6][ROOM];

int filter(int n) {
    int matches = 0;
    for (int i = 0; i < n; i++) {
        int slope = plain[i] + 2 * plain[i + 1] - 3 * offset[i + 2], size = abs(slope) + abs(offset[i]);
        results[0][i] = size > 255 ? 255 : size;
        results[1][i] = (77 * plain[3 * i] + 150 * plain[3 * i + 1] + 29 * plain[3 * i + 2]) >> 8;
        results[2][i] = plain[i] * plain[i + 1] - offset[i] * offset[i + 1];
        results[3][i] = wide[i] + offset[i];
        results[4][i] = (unsigned)plain[i] - 200u > 100u;
        results[5][i] = -wide[i] > plain[i] * 129 ? abs(wide[i]) : -128 * offset[i] * 2;
        matches += plain[i] == offset[i];
    }
    return matches;
}

int main(void) {
    for (int i = 0; i < 3 * ROOM; i++) plain[i] = i % 7 ? i * i % 256 : 255;
    for (int i = 0; i < ROOM; i++) offset[i] = i % 5 ? i * 37 % 256 - 128 : -128, wide[i] = i % 3 ? i * 65 - 32768 : 32767;
    for (int n = 1; n < ROOM; n += 83) {
        unsigned long total = filter(n);
        for (int i = 0; i < 6 * ROOM; i++) total = total * 31 + results[i / ROOM][i % ROOM];
        printf("%lu\n", total);
    }
}
