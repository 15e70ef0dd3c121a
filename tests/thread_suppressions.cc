// Locks that the thread sanitizer cannot see, in libraries built without it:
// glibc's around mktime, which libzip calls, and the guard of a static table.
extern "C" const char* __tsan_default_suppressions() {
  return "called_from_lib:libzip.so\n"
         "called_from_lib:libabsl_strerror.so\n";
}
