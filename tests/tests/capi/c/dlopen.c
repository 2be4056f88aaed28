/* Loads the library named by the first argument, and plays the scene named by the second. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <faultpad.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static __typeof__(faultpad_call) *call;
static pthread_barrier_t step;

/* A thread's first touch of a loaded library's thread-local storage allocates. Were the handler to
 * do that, it would deadlock after a fault inside malloc. */
static __thread volatile int may_allocate = 1;
void *__libc_malloc(size_t size);

void *malloc(size_t size) {
    if (!may_allocate) _exit(3);
    return __libc_malloc(size);
}

static void touch(void *address) { *(volatile char *)address = 1; }

static void earlier_handler(int number) { _exit(number == SIGSEGV ? 42 : 1); }

static void *fault_guarded(void *address) {
    pthread_barrier_wait(&step);
    if (call(touch, address, NULL) != SIGSEGV) _exit(1);
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);
    return NULL;
}

static void *fault_unguarded(void *address) {
    pthread_barrier_wait(&step);
    may_allocate = 0;
    touch(address);
    return NULL;
}

int main(int count, char **words) {
    pthread_t older_than_the_library;
    if (count != 3) return 1;
    const int guarded = !strcmp(words[2], "guarded");
    if (strcmp(words[2], "unhandled")) signal(SIGSEGV, earlier_handler);
    pthread_barrier_init(&step, NULL, 2);
    pthread_create(&older_than_the_library, NULL, guarded ? fault_guarded : fault_unguarded, NULL);

    void *library = dlopen(words[1], RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) return 1;
    *(void **)&call = dlsym(library, "faultpad_call");
    if (call(touch, NULL, NULL) != SIGSEGV) return 1;
    pthread_barrier_wait(&step);
    pthread_barrier_wait(&step);

    /* The thread's destructor and the handler both run after this. */
    dlclose(library);
    pthread_barrier_wait(&step);
    pthread_join(older_than_the_library, NULL);
    touch(words[count]); /* a null that the compiler cannot see */
    return 1;
}
