# Debian ships no CMake packages for these. The installed package uses this file
# too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(shapeline_sndfile REQUIRED IMPORTED_TARGET sndfile libmpg123)
pkg_check_modules(shapeline_hwy REQUIRED IMPORTED_TARGET libhwy>=1.0.3)
pkg_check_modules(shapeline_soxr REQUIRED IMPORTED_TARGET soxr)
pkg_check_modules(shapeline_utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(shapeline_sentencepiece REQUIRED IMPORTED_TARGET sentencepiece)
pkg_check_modules(shapeline_images REQUIRED IMPORTED_TARGET
                  libpng zlib libjpeg libexif libwebp)
pkg_check_modules(shapeline_isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(shapeline_zip REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(shapeline_zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(shapeline_compression REQUIRED IMPORTED_TARGET zlib libzstd)

# Not even pkg-config knows libcsv.
if(NOT TARGET shapeline::system_csv)
  find_library(SHAPELINE_CSV_LIBRARY csv REQUIRED)
  find_path(SHAPELINE_CSV_DIR csv.h REQUIRED)
  add_library(shapeline::system_csv UNKNOWN IMPORTED)
  set_target_properties(shapeline::system_csv PROPERTIES
    IMPORTED_LOCATION "${SHAPELINE_CSV_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${SHAPELINE_CSV_DIR}")
endif()
