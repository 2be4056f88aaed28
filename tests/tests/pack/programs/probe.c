/* Reaches its own code, its own data and imports in each way that a compiler can, and writes one
 * line for each that works. */
long sceKernelWrite(int descriptor, const void *text, unsigned long length);
long write_explicitly(int, const void *, unsigned long) __asm__("__ps4_import.libkernel.sceKernelWrite");
__attribute__((weak)) int sceSystemServiceLoadExec(const char *path, char *const *arguments);
extern char __bss_start[], _end[];
__attribute__((weak)) extern const unsigned __ps4_process_parameters[];

const char *words[] = {"pointer in data\n", "second pointer\n"};
long (*volatile writer)(int, const void *, unsigned long) = sceKernelWrite;
char text[] = "..addend\n";
char *volatile inside_text = text + 2;
char zeroed[1 << 20] __attribute__((aligned(4096)));

__attribute__((noinline)) void say(const char *line) {
    while (*line)
        sceKernelWrite(1, line++, 1);
}

void _start(void) {
    say("call\n");
    say(words[0]);
    say(words[1]);
    say(inside_text);
    writer(1, "slot\n", 5);
    write_explicitly(1, "explicit\n", 9);

    if (__ps4_process_parameters[4] == 0x05500000)
        say("SDK version\n");

    char *volatile first = zeroed;
    if (first >= __bss_start && first + sizeof zeroed <= _end && (unsigned long)first % 4096 == 0)
        say("zeroed data in place\n");
    for (char *volatile byte = __bss_start; byte < _end; byte++)
        *byte = 0;
    sceSystemServiceLoadExec("exit", 0);
    __builtin_trap();
}
