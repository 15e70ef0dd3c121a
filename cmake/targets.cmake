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
  if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic)
    # GCC 12 reports overlaps inside std::string that cannot occur (bug 105329).
    target_compile_options(${target} PRIVATE
      $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  else()
    # A parent's warnings are for its own code, not for our sources or headers.
    target_compile_options(${target} PRIVATE -w)
    set(system SYSTEM)
  endif()
  target_include_directories(${target} ${system} PUBLIC
    "$<BUILD_INTERFACE:${SHAPELINE_INCLUDE_DIR}>")
  if(SHAPELINE_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# For sources with Highway's vector code. Each includes itself once for every
# instruction set, so it shares no bundle.
function(shapeline_simd_sources)
  set_source_files_properties(${ARGN} PROPERTIES
    SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS "${SHAPELINE_KERNEL_FLAGS}")
endfunction()

# Makes `target` shapeline::NAME, both here and in the installed package.
function(shapeline_export target name)
  add_library(shapeline::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  if(SHAPELINE_INSTALL)
    install(TARGETS ${target} EXPORT shapeline
            INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  endif()
endfunction()

# shapeline_library(NAME SOURCE...) defines shapeline_NAME, also called
# shapeline::NAME, and installs the headers in this folder.
function(shapeline_library name)
  set(target shapeline_${name})
  add_library(${target} ${ARGN})
  shapeline_configure(${target})
  shapeline_export(${target} ${name})
  # Releases keep the API, but options grow, so a minor one changes the ABI.
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    DEFINE_SYMBOL "")
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)

  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  if(folder STREQUAL name)
    shapeline_link_into_include_dir(${folder})
  endif()
  if(SHAPELINE_INSTALL)
    file(GLOB headers CONFIGURE_DEPENDS *.h)
    install(FILES ${headers}
            DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/shapeline/${folder}")
  else()
    # A parent builds only what it links.
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()
