/* Runs SL's families under gcc, as coroutines, with a bounded thread table and family table.
 *
 *     gcc -include svp.h -DSVP_THREADS=256 -DSVP_FAMILIES=32 -c program.c
 *
 * A create waits for a free entry in each table, as on a Microgrid. If nothing can go on, the program says so and
 * exits with status 3. A C block may hold one create.
 */
#ifndef LOOPWRIGHT_SVP_H
#define LOOPWRIGHT_SVP_H

#include <ucontext.h>

#ifndef SVP_THREADS
#define SVP_THREADS 256
#endif
#ifndef SVP_FAMILIES
#define SVP_FAMILIES 32
#endif
#ifndef SVP_STACK_BYTES
#define SVP_STACK_BYTES (1 << 20)
#endif

/* Generated code declares the C library in its own way, so these have other names. */
extern int svp_report(int, const char *, ...) __asm__("dprintf");
extern void svp_exit(int) __asm__("exit");

typedef struct svp_channel {
    void *value;
    int is_shared;
    long turn; /* How many threads have written it. */
    struct svp_channel *next;
} svp_channel;

typedef struct {
    void (*function)(void);
    long start, limit, step, block, live;
    svp_channel *first, **end;
} svp_family;

typedef struct {
    ucontext_t context;
    svp_family *family; /* Null in a free entry. */
    long index, ordinal;
} svp_thread;

static svp_thread svp_table[SVP_THREADS + 1]; /* The program itself runs in the first, which is not counted. */
static char svp_stacks[SVP_THREADS][SVP_STACK_BYTES];
static int svp_current, svp_threads, svp_families, svp_idle;

static inline void svp_yield(void)
{
    int previous = svp_current;
    if (++svp_idle > SVP_THREADS + 2) {
        svp_report(2, "deadlock: %d threads and %d families are waiting\n", svp_threads, svp_families);
        svp_exit(3);
    }
    do
        svp_current = (svp_current + 1) % (SVP_THREADS + 1);
    while (svp_current && !svp_table[svp_current].family);
    if (svp_current != previous)
        swapcontext(&svp_table[previous].context, &svp_table[svp_current].context);
}

#define SVP_AWAIT(condition) do { while (!(condition)) svp_yield(); svp_idle = 0; } while (0)

static inline void svp_thread_main(void)
{
    svp_thread *self = &svp_table[svp_current];
    self->family->function();
    self->family->live--;
    self->family = 0;
    svp_threads--;
    svp_idle = 0;
    svp_yield();
}

static inline void svp_spawn(svp_family *family, long index, long ordinal)
{
    int entry = 1;
    while (svp_table[entry].family)
        entry++;
    svp_thread *thread = &svp_table[entry];
    thread->family = family;
    thread->index = index;
    thread->ordinal = ordinal;
    family->live++;
    svp_threads++;
    getcontext(&thread->context);
    thread->context.uc_stack.ss_sp = svp_stacks[entry - 1];
    thread->context.uc_stack.ss_size = SVP_STACK_BYTES;
    makecontext(&thread->context, svp_thread_main, 0);
}

static inline void svp_run(svp_family *family)
{
    SVP_AWAIT(svp_families < SVP_FAMILIES);
    svp_families++;
    for (long index = family->start, ordinal = 0; index < family->limit; index += family->step, ordinal++) {
        SVP_AWAIT(svp_threads < SVP_THREADS && (!family->block || family->live < family->block));
        svp_spawn(family, index, ordinal);
    }
    SVP_AWAIT(!family->live);
    svp_families--;
}

static inline void *svp_receive(svp_channel *channel)
{
    if (channel->is_shared)
        SVP_AWAIT(channel->turn == svp_table[svp_current].ordinal);
    return channel->value;
}

/* Each parameter and argument closes the expression that it stands in, declares its names, and opens the next. */
#define SVP_PARAMETER(type, name) \
    0); typedef type svp_type_##name; svp_channel *svp_channel_##name = svp_next; svp_next = svp_next->next; (void)(0
#define SVP_ARGUMENT(type, name, initial, is_shared) \
    0); type svp_value_##name = (initial); svp_channel svp_channel_##name = {&svp_value_##name, is_shared, 0, 0}; \
    *svp_new.end = &svp_channel_##name; svp_new.end = &svp_channel_##name.next; (void)(0

#define sl_def(name, result, ...) \
    static void name(void) { svp_channel *svp_next = svp_table[svp_current].family->first; (void)(0, ##__VA_ARGS__);
#define sl_enddef }
#define sl_index(name) long name = svp_table[svp_current].index
#define sl_glparm SVP_PARAMETER
#define sl_glfparm SVP_PARAMETER
#define sl_shparm SVP_PARAMETER
#define sl_shfparm SVP_PARAMETER
#define sl_getp(name) (*(svp_type_##name *)svp_receive(svp_channel_##name))
#define sl_setp(name, value) (sl_getp(name) = (value), svp_channel_##name->turn++)

#define sl_create(handle, place, start, limit, step, block, options, function, ...) \
    svp_family svp_new = {function, start, limit, step, block, 0, 0, &svp_new.first}; (void)(0, ##__VA_ARGS__)
#define sl_glarg(type, name, value) SVP_ARGUMENT(type, name, value, 0)
#define sl_glfarg sl_glarg
#define sl_sharg(type, name, value) SVP_ARGUMENT(type, name, value, 1)
#define sl_shfarg sl_sharg
#define sl_sync() svp_run(&svp_new)
#define sl_geta(name) svp_value_##name

#endif
