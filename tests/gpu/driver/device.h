// What the stand-in driver gives to kernels that were translated to C.
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef unsigned __int128 u128;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef __int128 s128;
typedef float f32;
typedef double f64;

struct kernel { void (*run)(void **); u32 most_threads; int has_barrier; };
struct thread { u32 tid[3], ntid[3], ctaid[3], nctaid[3]; };

extern struct thread *thread;
extern char shared[];
char *global_at(u64 address, u64 size), *shared_at(u64 address, u64 size), *generic_at(u64 address, u64 size);
void barrier(void), add_constant(void *start, u64 size);

static inline f32 to_f32(u32 bits) { f32 value; memcpy(&value, &bits, 4); return value; }
static inline f64 to_f64(u64 bits) { f64 value; memcpy(&value, &bits, 8); return value; }
static inline u32 of_f32(f32 value) { u32 bits; memcpy(&bits, &value, 4); return bits; }
static inline u64 of_f64(f64 value) { u64 bits; memcpy(&bits, &value, 8); return bits; }
static inline u32 least(u32 one, u32 other) { return one < other ? one : other; }
static inline s128 saturated(long double value, long double low, long double high) {
    return value != value ? 0 : value < low ? low : value > high ? high : value;
}
#define DOWNWARDS(kind, value) ({ fesetround(FE_DOWNWARD); volatile kind it = value; fesetround(FE_TONEAREST); it; })
