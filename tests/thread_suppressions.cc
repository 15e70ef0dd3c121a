// For libraries built without the thread sanitizer. It cannot see glibc's lock
// around mktime, which libzip calls, or the guard of Abseil's static table. And
// libsndfile copies the log of a failed open to a global, which we never read.
extern "C" const char* __tsan_default_suppressions() {
  return "called_from_lib:libzip.so\n"
         "called_from_lib:libabsl_strerror.so\n"
         "called_from_lib:libsndfile.so\n";
}
