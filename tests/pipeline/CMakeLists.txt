file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
shapeline_data_test(pipeline ${sources})

# The file compiles as it is. Each mistake in it must then stop the compiler.
set(mistakes "${CMAKE_CURRENT_SOURCE_DIR}/compile_errors/views.cc")
add_library(views_compile OBJECT "${mistakes}")
shapeline_configure(views_compile)
target_link_libraries(views_compile PRIVATE shapeline::pipeline)

function(expect_compile_error mistake message)
  add_test(NAME DoesNotCompile.${mistake} COMMAND "${CMAKE_CXX_COMPILER}"
    -std=c++20 -fsyntax-only -D${mistake} "${mistakes}"
    "-I$<JOIN:$<TARGET_PROPERTY:views_compile,INCLUDE_DIRECTORIES>,;-I>"
    COMMAND_EXPAND_LISTS)
  set_tests_properties(DoesNotCompile.${mistake} PROPERTIES
    PASS_REGULAR_EXPRESSION "error: [^\n]*(${message})")
endfunction()

set(no_conversion "could not convert|no matching function")
expect_compile_error(OTHER_TYPE "${no_conversion}")
expect_compile_error(OTHER_RANK "${no_conversion}")
expect_compile_error(OTHER_WIDTH "${no_conversion}")
expect_compile_error(UNKNOWN_WIDTH "${no_conversion}")
expect_compile_error(TOO_FEW_INDICES "no match")
expect_compile_error(WRITE_TO_BATCH "read-only|const value")
expect_compile_error(VIEW_OF_TEMPORARY "deleted")
expect_compile_error(MUTABLE_FUNCTION "cannot be mutable")
expect_compile_error(SHAPE_AND_VALUE "either Shapes or values")
