# `cpack` in the build folder makes a .tar.gz and a .deb.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "A C++20 data pipeline for variable-length inputs")
set(CPACK_PACKAGE_DESCRIPTION "Dataset graphs with typed shapes, and RNN and convolution training steps.")
set(CPACK_PACKAGE_CONTACT "The Shapeline authors")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What find_package(shapeline) looks for.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS
  libabsl-dev libcsv-dev libeigen3-dev libexif-dev libisal-dev libjpeg-dev libpng-dev
  libhwy-dev libmpg123-dev libsentencepiece-dev libwebp-dev
  libsndfile1-dev libsoxr-dev libutf8proc-dev libzip-dev libzstd-dev pkg-config zlib1g-dev)
# What URLs, M4A and WebM load on first use.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, ffmpeg, libcurl4, libexpat1, libssl3")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgmock-dev, libopenmpi-dev")
include(CPack)
