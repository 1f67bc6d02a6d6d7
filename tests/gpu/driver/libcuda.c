// A stand-in for the CUDA driver, which holds its callers to the rules of the driver API and runs their PTX.
//
// The host cannot follow a device address, and each access of a kernel must be aligned and inside an allocation.
// As with the real driver, a kernel's fault is reported by later calls.
//   MOCK_COMPILE  a command that makes kernels.so of kernels.ptx
//   MOCK_FAIL     "FUNCTION CODE": that function fails with that code
//   MOCK_MEMORY   the bytes that the device has
//   MOCK_DEVICES  how many there are
#define _GNU_SOURCE
#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "device.h"

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, INVALID_DEVICE = 101, INVALID_CONTEXT = 201,
       INVALID_PTX = 218, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700 };
enum { ERROR_LOG = 5, ERROR_LOG_SIZE = 6, MOST_THREADS = 1024, MOST_SHARED = 48 << 10, STACK = 64 << 10, BLOCKS = 1024 };

static struct { char *memory; u64 size; } blocks[BLOCKS], constants[BLOCKS];
static int is_initialized, fault, constant_count, primary_context;
static __thread void *current;
static u64 bytes_in_use, shared_bytes;
static jmp_buf on_fault;
struct thread *thread;
_Alignas(16) char shared[MOST_SHARED];

static u64 setting(const char *name, u64 otherwise) { return getenv(name) ? strtoull(getenv(name), 0, 0) : otherwise; }

static int refusal(const char *function, int needs_context) {
    const char *wanted = getenv("MOCK_FAIL");
    size_t length = strlen(function);
    if (wanted && !strncmp(wanted, function, length) && wanted[length] == ' ') return atoi(wanted + length);
    if (!is_initialized) return NOT_INITIALIZED;
    return !needs_context ? 0 : current != &primary_context ? INVALID_CONTEXT : fault;
}
#define ENTER(needs_context) do { int code = refusal(__func__, needs_context); if (code) return code; } while (0)

// A device address is the number of its block, above an offset. No host address has those high bits.
static u64 device_address(u64 block) { return 1ull << 62 | block << 40; }

static char *memory_at(u64 address, u64 size) {
    u64 block = address >> 40 & 0x3fffff, offset = address & ((1ull << 40) - 1);
    return address >> 62 == 1 && block < BLOCKS && offset + size <= blocks[block].size ? blocks[block].memory + offset : 0;
}

static char *checked(char *memory, u64 address, u64 size) {
    if (!memory || address % size) longjmp(on_fault, 1);
    return memory;
}

static char *within(u64 address, u64 size, char *start, u64 length) {
    return address >= (u64)start && address + size <= (u64)start + length ? (char *)address : 0;
}

char *global_at(u64 address, u64 size) {
    char *memory = memory_at(address, size);
    for (int i = 0; !memory && i < constant_count; i++) memory = within(address, size, constants[i].memory, constants[i].size);
    return checked(memory, address, size);
}
char *shared_at(u64 address, u64 size) { return checked(within(address, size, shared, shared_bytes), address, size); }
char *generic_at(u64 address, u64 size) { return address >> 62 ? global_at(address, size) : (char *)address; }
void add_constant(void *start, u64 size) { constants[constant_count].memory = start, constants[constant_count++].size = size; }

int cuGetErrorName(int code, const char **text) {
    *text = code == ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : code < 1000 ? "CUDA_ERROR_OF_THE_MOCK" : 0;
    return *text ? 0 : INVALID_VALUE;
}
int cuGetErrorString(int code, const char **text) { return (*text = code < 1000 ? "the mock refuses" : 0) ? 0 : INVALID_VALUE; }
int cuInit(unsigned flags) { is_initialized = 1; ENTER(0); return flags ? INVALID_VALUE : 0; }
int cuDeviceGetCount(int *count) { ENTER(0); *count = setting("MOCK_DEVICES", 1); return 0; }
int cuDeviceGet(int *device, int ordinal) { ENTER(0); *device = 70 + ordinal; return ordinal < setting("MOCK_DEVICES", 1) ? 0 : INVALID_DEVICE; }
int cuDevicePrimaryCtxRetain(void **context, int device) { ENTER(0); *context = &primary_context; return device < 70 ? INVALID_DEVICE : 0; }
int cuCtxSetCurrent(void *context) { ENTER(0); current = context; return 0; }
int cuCtxSynchronize(void) { ENTER(1); return 0; }

int cuModuleLoadDataEx(void **module, const char *ptx, unsigned count, int *options, void **values) {
    static int modules;
    char *log = 0, name[40];
    size_t room = 0;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == ERROR_LOG) log = values[i];
        else if (options[i] == ERROR_LOG_SIZE) room = (size_t)values[i];
        else return INVALID_VALUE;
    }
    if (refusal(__func__, 1) == INVALID_PTX) snprintf(log, room, "ptxas says no");
    ENTER(1);
    FILE *file = fopen("kernels.ptx", "w");
    fputs(ptx, file);
    fclose(file);
    sprintf(name, "./kernels%d.so", ++modules);
    if (system(getenv("MOCK_COMPILE")) || rename("kernels.so", name)) return INVALID_PTX;
    return (*module = dlopen(name, RTLD_NOW)) ? 0 : INVALID_PTX;
}

int cuModuleGetFunction(void **function, void *module, const char *name) {
    ENTER(1);
    char symbol[300];
    snprintf(symbol, sizeof symbol, "kernel_%s", name);
    return (*function = dlsym(module, symbol)) ? 0 : NOT_FOUND;
}

int cuMemAlloc_v2(u64 *address, size_t size) {
    ENTER(1);
    if (!size) return INVALID_VALUE;
    u64 block = 0;
    while (block < BLOCKS && blocks[block].memory) block++;
    if (block == BLOCKS || bytes_in_use + size > setting("MOCK_MEMORY", 1ull << 32)) return OUT_OF_MEMORY;
    blocks[block].memory = memset(malloc(size), 0xff, size);
    bytes_in_use += blocks[block].size = size;
    *address = device_address(block);
    return 0;
}

int cuMemFree_v2(u64 address) {
    ENTER(1);
    u64 block = address >> 40 & 0x3fffff;
    if (!memory_at(address, 1) || address != device_address(block)) return INVALID_VALUE;
    free(blocks[block].memory);
    bytes_in_use -= blocks[block].size;
    blocks[block].memory = 0, blocks[block].size = 0;
    return 0;
}

int cuMemcpyHtoD_v2(u64 target, const void *source, size_t size) {
    ENTER(1);
    return memory_at(target, size) && memcpy(memory_at(target, size), source, size) ? 0 : INVALID_VALUE;
}

int cuMemcpyDtoH_v2(void *target, u64 source, size_t size) {
    ENTER(1);
    return memory_at(source, size) && memcpy(target, memory_at(source, size), size) ? 0 : INVALID_VALUE;
}

// The threads of a block are coroutines, each of which runs to its next barrier.
static struct thread threads[MOST_THREADS];
static ucontext_t scheduler, contexts[MOST_THREADS];
static struct kernel *running;
static void **running_arguments;
static u32 waiting;

void barrier(void) { waiting++; swapcontext(&contexts[thread - threads], &scheduler); }
static void run_thread(void) { running->run(running_arguments); }

static void run_block(u32 count) {
    static char stacks[MOST_THREADS][STACK];
    memset(shared, 0xff, shared_bytes);
    for (u32 i = 0; i < count && running->has_barrier; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK};
        contexts[i].uc_link = &scheduler;
        makecontext(&contexts[i], run_thread, 0);
    }
    do {
        waiting = 0;
        // The emulator takes them in the other order.
        for (u32 i = count; i--;) {
            thread = &threads[i];
            running->has_barrier ? (void)swapcontext(&scheduler, &contexts[i]) : run_thread();
        }
        if (waiting && waiting != count) longjmp(on_fault, 1);
    } while (waiting);
}

int cuLaunchKernel(struct kernel *kernel, u32 gx, u32 gy, u32 gz, u32 bx, u32 by, u32 bz, u32 bytes, void *stream,
                   void **arguments, void **extra) {
    ENTER(1);
    u32 count = bx * by * bz;
    if (!gx || !gy || !gz || gx >> 31 || gy >> 16 || gz >> 16 || !count || bz > 64) return INVALID_VALUE;
    if (count > kernel->most_threads || count > MOST_THREADS || bytes > MOST_SHARED || stream || extra) return INVALID_VALUE;
    running = kernel, running_arguments = arguments, shared_bytes = bytes;
    if (setjmp(on_fault)) return fault = ILLEGAL_ADDRESS, 0;
    for (u64 block = 0; block < (u64)gx * gy * gz; block++) {
        for (u32 i = 0; i < count; i++)
            threads[i] = (struct thread){{i % bx, i / bx % by, i / bx / by}, {bx, by, bz},
                                         {block % gx, block / gx % gy, block / gx / gy}, {gx, gy, gz}};
        run_block(count);
    }
    return 0;
}
