# Debian ships no CMake packages for these. The installed package uses this file
# too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(shapeline_sndfile REQUIRED IMPORTED_TARGET sndfile)
pkg_check_modules(shapeline_soxr REQUIRED IMPORTED_TARGET soxr)
pkg_check_modules(shapeline_utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
