// Linked into sanitizer builds. By default a report ends the program with status 1, which a test would take for
// "a check failed"; and tests run the program in a clean environment, so the options cannot come from there.
extern "C" const char* __asan_default_options() {
    return "abort_on_error=1";
}

extern "C" const char* __ubsan_default_options() {
    return "abort_on_error=1:print_stacktrace=1";
}
