/* A stand-in for NVRTC. Like the real one, it opens its builtins by name alone. */
#include <dlfcn.h>
#include <stddef.h>

enum { BUILTIN_OPERATION_FAILURE = 7 };

int nvrtcCreateProgram(void** program) {
    *program = program;
    return 0;
}

int nvrtcCompileProgram(void) {
    return dlopen("libstand-in-builtins.so", RTLD_NOW) != NULL ? 0 : BUILTIN_OPERATION_FAILURE;
}

int nvrtcGetPTXSize(void* program, size_t* size) {
    *size = 100;
    return 0;
}
