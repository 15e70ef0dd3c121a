# Sources include "shapeline/FOLDER/name.h", as users do. In the build tree that
# path is made of links into the source tree.
set(SHAPELINE_INCLUDE_DIR "${PROJECT_BINARY_DIR}/include")
file(MAKE_DIRECTORY "${SHAPELINE_INCLUDE_DIR}/shapeline")

function(shapeline_link_into_include_dir name)
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${name}"
       "${SHAPELINE_INCLUDE_DIR}/shapeline/${name}" SYMBOLIC)
endfunction()

# The compiler settings of all our targets. None reaches a user's.
function(shapeline_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    "$<BUILD_INTERFACE:${SHAPELINE_INCLUDE_DIR}>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
  if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic)
    # GCC 12 reports overlaps inside std::string that cannot occur (bug 105329).
    target_compile_options(${target} PRIVATE
      $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  endif()
  if(SHAPELINE_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# Makes `target` shapeline::NAME, both here and in the installed package.
function(shapeline_export target name)
  add_library(shapeline::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS ${target} EXPORT shapeline)
endfunction()

# shapeline_library(FOLDER [NO_INSTALL] SOURCE...) defines shapeline_FOLDER, also
# called shapeline::FOLDER, and installs the headers outside internal/.
function(shapeline_library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg NO_INSTALL "" "")
  set(target shapeline_${folder})
  add_library(${target} ${arg_UNPARSED_ARGUMENTS})
  shapeline_configure(${target})
  shapeline_link_into_include_dir(${folder})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  if(arg_NO_INSTALL)
    add_library(shapeline::${folder} ALIAS ${target})
    return()
  endif()
  shapeline_export(${target} ${folder})
  file(GLOB headers CONFIGURE_DEPENDS *.h)
  install(FILES ${headers}
          DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/shapeline/${folder}")
endfunction()
