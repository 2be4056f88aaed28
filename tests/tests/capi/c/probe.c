/* A freestanding probe, written against obSCEne's names. It prints one line for each thing it tries.
 * With -DBY_LOOKUP it binds nothing and finds every function through a lookup of its own. */

#include <faultpad_obscene.h>

long sceKernelWrite(int file, const void *bytes, size_t count);
int scePthreadAttrInit(void *attributes);
int scePthreadCreate(void **thread, void *attributes, void *(*run)(void *), void *, const char *name);
int scePthreadJoin(void *thread, void **result);
int sceSystemServiceLoadExec(const char *path, const char **arguments);

/* A probe declares these too, in its own way. */
int sigaction(int number, const void *action, void *earlier);
void *scePthreadSelf(void);

static void say(const char *what, const char *outcome) {
    const char *parts[] = {"probe: ", what, ": ", outcome, "\n"};
    char line[1024];
    size_t length = 0;
    for (size_t part = 0; part < sizeof parts / sizeof parts[0]; part++)
        for (const char *next = parts[part]; *next != '\0'; next++) line[length++] = *next;
    sceKernelWrite(1, line, length);
}

static void say_number(const char *what, int number) {
    const char digits[] = {(char)('0' + number / 10), (char)('0' + number % 10), '\0'};
    say(what, digits);
}

static void touch(void *address) {
    char *volatile hidden = address;
    *(volatile char *)hidden = 1;
}

static void do_nothing(void *unused) { (void)unused; }
static void illegal_instruction(void *unused) { (void)unused, __builtin_trap(); }
static void fault_in_libkernel(void *address) { scePthreadAttrInit(address); }

static int check(void (*risky)(void *), void *argument) {
    obs_jmp_buf buffer;
    int sig = OBS_FAULT_ARM(&buffer);
    if (sig == 0) {
        risky(argument);
        obs_fault_unregister();
    } else {
        obs_fault_unregister();
    }
    return sig;
}

static void check_then_fault(void *unused) {
    (void)unused;
    say_number("inner", check(touch, NULL));
    check(do_nothing, NULL);
    illegal_instruction(NULL);
}

static void *worker(void *sig) {
    *(int *)sig = check(touch, NULL);
    return NULL;
}

static void *stray(void *address) {
    touch(address);
    return NULL;
}

static void run_thread(void *(*run)(void *), void *argument) {
    void *thread;
    if (scePthreadCreate(&thread, NULL, run, argument, "probe") == 0) scePthreadJoin(thread, NULL);
}

#ifdef BY_LOOKUP
static void *look_up(const char *wanted) {
    static const faultpad_import known[] = {FAULTPAD_PS4_FUNCTIONS(FAULTPAD_PS4_ENTRY)};
    for (size_t index = 0; index < sizeof known / sizeof known[0]; index++) {
        size_t at = 0;
        while (wanted[at] != '\0' && wanted[at] == known[index].name[at]) at++;
        if (wanted[at] == known[index].name[at]) return (void *)known[index].address;
    }
    return NULL;
}
#endif

static void probe(void) {
    faultpad_fault fault;
    char words[FAULTPAD_TEXT_SIZE];
    int sig = 0, caught = 0;

    say_number("before init", check(do_nothing, NULL) + obs_fault_available());
#ifdef BY_LOOKUP
    faultpad_init_ps4(NULL, 0, look_up);
#endif
    obs_fault_init();
    obs_fault_init();
    say("detail", obs_fault_detail());
    say_number("available", obs_fault_available());
    say_number("clean", check(do_nothing, NULL));
    say_number("in libkernel", check(fault_in_libkernel, (void *)8));
    say_number("outer", check(check_then_fault, NULL));
    for (int round = 0; round < 90; round++) caught += check(touch, NULL) == 11;
    say_number("in a row", caught);
    run_thread(worker, &sig);
    say_number("worker", sig);
    run_thread(stray, NULL);
    say_number("strays", (int)faultpad_strays(NULL));
    faultpad_call(touch, (void *)24, &fault);
    say("words", faultpad_describe(&fault, words, sizeof words));
}

extern char __bss_start[] __attribute__((visibility("hidden")));
extern char _end[] __attribute__((visibility("hidden")));

void _start(void) {
    /* Not every loader clears this, and the guard keeps its state there. */
    for (volatile char *byte = __bss_start; byte < _end; byte++) *byte = 0;
    probe();
    faultpad_uninstall();
    sceSystemServiceLoadExec("exit", NULL);
    __builtin_trap();
}
