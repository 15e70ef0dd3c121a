# Compiles each C++ sample of the README and the manual as a function's body, in
# its page's namespace of context.h. Errors point at the page.
function(write_samples file)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(includes "#include \"tests/docs/context.h\"\n")
  set(functions "")
  set(rows "")
  foreach(page IN LISTS ARGN)
    file(READ "${page}" text)
    cmake_path(GET page STEM stem)
    string(TOLOWER "${stem}" name)
    string(MAKE_C_IDENTIFIER "${name}" name)
    set(line 1)
    while(text MATCHES "\n```cpp\n")
      string(FIND "${text}" "\n```cpp\n" start)
      math(EXPR start "${start} + 8")
      string(SUBSTRING "${text}" 0 ${start} before)
      string(SUBSTRING "${text}" ${start} -1 text)
      string(REGEX REPLACE "[^\n]" "" before "${before}")
      string(LENGTH "${before}" lines)
      math(EXPR line "${line} + ${lines}")

      string(FIND "${text}" "\n```" end)
      string(SUBSTRING "${text}" 0 ${end} sample)
      string(REGEX MATCHALL "#include <[^>]*>" headers "${sample}")
      foreach(header IN LISTS headers)
        string(APPEND includes "${header}\n")
        string(REPLACE "${header}" "" sample "${sample}")
      endforeach()
      string(APPEND functions "namespace ${name}_page { absl::Status Line${line}() {\n"
        "#line ${line} \"${page}\"\n${sample}\nreturn absl::OkStatus(); } }\n")
      string(APPEND rows "{\"${stem}\", ${name}_page::Line${line}},\n")
    endwhile()
  endforeach()
  if(NOT functions)
    message(FATAL_ERROR "The manual has no C++ sample")
  endif()

  file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/${file}.new"
    "${includes}${functions}std::vector<Sample> Samples() { return {\n${rows}}; }\n")
  configure_file("${CMAKE_CURRENT_BINARY_DIR}/${file}.new" ${file} COPYONLY)
endfunction()

# The reference has fragments, which are only compiled. The other pages' samples are
# whole, and tests/python/test_manual.py runs them.
file(GLOB reference CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/*.md")
file(GLOB runnable CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md"
  "${PROJECT_SOURCE_DIR}/docs/tutorial.md" "${PROJECT_SOURCE_DIR}/docs/guides/*.md")
list(REMOVE_ITEM reference ${runnable})
write_samples(samples.cc ${reference})
write_samples(runnable.cc ${runnable})
add_library(manual_samples OBJECT "${CMAKE_CURRENT_BINARY_DIR}/samples.cc")
add_executable(run_samples run_samples.cc "${CMAKE_CURRENT_BINARY_DIR}/runnable.cc")

foreach(target manual_samples run_samples)
  shapeline_configure(${target})
  target_compile_options(${target} PRIVATE -O0 -Wno-unused)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE shapeline::shapeline shapeline::testing)
  # Samples are not for clang-tidy.
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()
