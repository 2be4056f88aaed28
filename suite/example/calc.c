/* An integer calculator that works on good input, and has four everyday bugs. */

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CALC_OK, CALC_SYNTAX, CALC_BUSY };

struct parser {
    const char *next;
    int error;
};

static const struct constant {
    const char *name;
    long value;
} constants[] = {{"kilo", 1000}, {"mega", 1000000}};

static volatile int table_in_use;

static const struct constant *find(const char *name, size_t length) {
    for (size_t i = 0; i < sizeof constants / sizeof *constants; i++)
        if (strlen(constants[i].name) == length && !memcmp(constants[i].name, name, length))
            return &constants[i];
    return NULL;
}

static long constant(struct parser *parser) {
    const char *name = parser->next;
    while (isalpha((unsigned char)*parser->next))
        parser->next++;
    if (table_in_use) {
        parser->error = CALC_BUSY;
        return 0;
    }
    table_in_use = 1;
    /* Bug: an unknown name gives NULL, and the crash leaves the table in use. */
    const volatile struct constant *volatile found = find(name, parser->next - name);
    long value = found->value;
    table_in_use = 0;
    return value;
}

static long sum(struct parser *parser);

static long operand(struct parser *parser) {
    if (isalpha((unsigned char)*parser->next))
        return constant(parser);
    if (*parser->next == '(') {
        parser->next++;
        long value = sum(parser); /* Bug: nothing limits the depth. */
        if (*parser->next != ')') {
            fputs("calc: missing )\n", stderr);
            exit(1); /* Bug: a library ends its caller. */
        }
        parser->next++;
        return value;
    }
    char *end;
    long value = strtol(parser->next, &end, 10);
    if (end == parser->next)
        parser->error = CALC_SYNTAX;
    parser->next = end;
    return value;
}

static long product(struct parser *parser) {
    long value = operand(parser);
    while (*parser->next == '*' || *parser->next == '/')
        /* Bug: the divisor may be 0. */
        value = *parser->next++ == '*' ? value * operand(parser) : value / operand(parser);
    return value;
}

static long sum(struct parser *parser) {
    long value = product(parser);
    while (*parser->next == '+' || *parser->next == '-')
        value += *parser->next++ == '+' ? product(parser) : -product(parser);
    return value;
}

/* Stores the value of `text` and returns CALC_OK, or returns an error. */
int calc_evaluate(const char *text, long *value) {
    struct parser parser = {text, CALC_OK};
    *value = sum(&parser);
    return parser.error ? parser.error : *parser.next ? CALC_SYNTAX : CALC_OK;
}
