# Installs the library, and builds and runs a user's project against it.
set(work "${CMAKE_CURRENT_BINARY_DIR}")
add_test(NAME Package.Install COMMAND "${CMAKE_COMMAND}"
  --install "${PROJECT_BINARY_DIR}" --prefix "${work}/prefix")
add_test(NAME Package.FirstExample COMMAND "${CMAKE_CTEST_COMMAND}"
  --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/user" "${work}/user"
  --build-generator "${CMAKE_GENERATOR}"
  --build-options "-DCMAKE_PREFIX_PATH=${work}/prefix"
                  "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
  --test-command first_example_test)
set_tests_properties(Package.Install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(Package.FirstExample PROPERTIES
  FIXTURES_REQUIRED installed ENVIRONMENT "SHAPELINE_CACHE=")

# Never built here. It puts the user's source before clang-tidy.
add_library(package_user OBJECT EXCLUDE_FROM_ALL user/first_example_test.cc)
shapeline_configure(package_user)
target_link_libraries(package_user PRIVATE shapeline::shapeline)
