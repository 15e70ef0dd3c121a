# Installs the library, and builds and runs a user's project and the examples
# against it. scripts/package-check tries the other ways to get it.
set(work "${CMAKE_CURRENT_BINARY_DIR}")
add_test(NAME Package.Install COMMAND "${CMAKE_COMMAND}"
  --install "${PROJECT_BINARY_DIR}" --prefix "${work}/prefix")
add_test(NAME Package.Examples COMMAND "${CMAKE_CTEST_COMMAND}"
  --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/user" "${work}/user"
  --build-generator "${CMAKE_GENERATOR}"
  --build-options "-DCMAKE_PREFIX_PATH=${work}/prefix"
                  "-DEXAMPLES=${work}/prefix/${CMAKE_INSTALL_DOCDIR}/examples"
                  "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
                  "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
  --test-command user_test)
set_tests_properties(Package.Install PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(Package.Examples PROPERTIES
  FIXTURES_REQUIRED installed ENVIRONMENT "SHAPELINE_CACHE=")

# Never built here. It puts these sources before clang-tidy.
file(GLOB programs CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/examples/*.cc")
list(FILTER programs EXCLUDE REGEX "/libtorch_loop.cc$")
set_source_files_properties(${programs} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(package_user OBJECT EXCLUDE_FROM_ALL
  user/examples_test.cc user/first_example_test.cc ${programs})
shapeline_configure(package_user)
target_compile_definitions(package_user PRIVATE EXAMPLES="")
target_link_libraries(package_user PRIVATE shapeline::shapeline)
