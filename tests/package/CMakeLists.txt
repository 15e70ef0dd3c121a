# Installs the library, and builds and runs a user's project and the examples
# against it. scripts/package-check tries the other ways to get it.
set(work "${CMAKE_CURRENT_BINARY_DIR}")
add_test(NAME Package.Install COMMAND "${CMAKE_COMMAND}"
  --install "${PROJECT_BINARY_DIR}" --prefix "${work}/prefix")
set_tests_properties(Package.Install PROPERTIES FIXTURES_SETUP installed)

# Builds user/ with these options, and runs the tests that match the filter.
function(shapeline_package_test name filter)
  add_test(NAME Package.${name} COMMAND "${CMAKE_CTEST_COMMAND}"
    --build-and-test "${CMAKE_CURRENT_SOURCE_DIR}/user" "${work}/${name}"
    --build-generator "${CMAKE_GENERATOR}"
    --build-options "-DCMAKE_PREFIX_PATH=${work}/prefix" ${ARGN}
                    "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}"
                    "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
    --test-command user_test "--gtest_filter=${filter}")
  set_tests_properties(Package.${name} PROPERTIES
    FIXTURES_REQUIRED installed ENVIRONMENT "SHAPELINE_CACHE=")
endfunction()

shapeline_package_test(Examples "*" "-DEXAMPLES=${work}/prefix/${CMAKE_INSTALL_DOCDIR}/examples")

# Code that was written for a release. The filter names the examples that it had.
set(stored "${PROJECT_SOURCE_DIR}/tests/stored")
shapeline_package_test(Version1
  "ReleasedApi.*:*.FirstPipeline:*.CustomOp:*.Generator:*.RecipeTest:*.SpeechCtc:*.LibTorchLoop"
  "-DEXAMPLES=${stored}/version1/examples" "-DRELEASED_API=${stored}/version1/api")

# Never built here. It puts these sources before clang-tidy.
file(GLOB programs CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/examples/*.cc")
list(FILTER programs EXCLUDE REGEX "/libtorch_loop.cc$")
set_source_files_properties(${programs} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(package_user OBJECT EXCLUDE_FROM_ALL
  user/examples_test.cc user/first_example_test.cc ${programs})
shapeline_configure(package_user)
target_include_directories(package_user PRIVATE ..)
target_compile_definitions(package_user PRIVATE EXAMPLES="")
target_link_libraries(package_user PRIVATE shapeline::shapeline)
