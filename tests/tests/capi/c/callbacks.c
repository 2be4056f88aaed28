/* The native half of Callbacks.java. */

#include "cases.h"

#include <jni.h>

struct call {
    JNIEnv *env;
    jclass class;
    jint result;
};

static void call_java(void *argument) {
    struct call *call = argument;
    jmethodID method = (*call->env)->GetStaticMethodID(call->env, call->class, "callback", "()I");
    call->result = (*call->env)->CallStaticIntMethod(call->env, call->class, method);
}

static void native_work(void *call) {
    faultpad_call_unguarded(call_java, call);
    touch((void *)24);
}

JNIEXPORT jint JNICALL Java_Callbacks_guardedCall(JNIEnv *env, jclass class) {
    struct call call = {env, class, 0};
    faultpad_fault fault;
    EXPECT(faultpad_call(native_work, &call, &fault) == SIGSEGV && fault.address == (void *)24);
    return call.result;
}
