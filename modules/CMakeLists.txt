# Each folder here is a module: a shared library in lib/skerry that is loaded on first use. Its CMakeLists.txt
# looks for its library, and calls add_module(), add_bare_module() or leave_out_module(). See src/files/module.h.

add_custom_target(skerry-modules)
add_dependencies(skerry-shell skerry-modules)
add_dependencies(skerry-sqlite3 skerry-modules)

add_library(skerry-module-base INTERFACE)
target_include_directories(skerry-module-base INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(skerry-module-base INTERFACE FMT_USE_LOCALE=0)
target_link_libraries(skerry-module-base INTERFACE skerry fmt::fmt-header-only)

add_library(skerry-module-entry OBJECT EXCLUDE_FROM_ALL entry.cpp)
set_target_properties(skerry-module-entry PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_link_libraries(skerry-module-entry PUBLIC skerry-module-base)

set(module_folder ${PROJECT_BINARY_DIR}/lib/skerry)

# Makes the target skerry-module-NAME from the sources in this folder, linked to the libraries that follow. One
# of the sources defines `skerry_module`.
function(add_bare_module name)
  set(target skerry-module-${name})
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(${target} MODULE ${sources})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${module_folder}
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON LINK_DEPENDS ${exports})
  target_link_libraries(${target} PRIVATE skerry-module-base ${ARGN})
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  if(NOT SKERRY_SANITIZERS)
    target_link_options(${target} PRIVATE LINKER:-z,defs)
  endif()
  add_dependencies(skerry-modules ${target})
endfunction()

# The same for a module of file formats, which defines module_formats() instead.
function(add_module name)
  add_bare_module(${name} skerry-module-entry ${ARGN})
endfunction()

function(leave_out_module name reason)
  message(NOTICE "The ${name} module is off: ${reason}")
  file(REMOVE ${module_folder}/${name}.so)
endfunction()

file(GLOB module_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(module_list IN LISTS module_lists)
  cmake_path(GET module_list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# C++ objects cross the boundary, so both sides must have been compiled from the same headers, and alike.
file(GLOB crossing_headers ${PROJECT_SOURCE_DIR}/include/skerry/value.h ${PROJECT_SOURCE_DIR}/include/skerry/error.h
  ${PROJECT_SOURCE_DIR}/src/base/*.h ${PROJECT_SOURCE_DIR}/src/catalog/source.h ${PROJECT_SOURCE_DIR}/src/catalog/usage.h
  ${PROJECT_SOURCE_DIR}/src/files/format.h ${PROJECT_SOURCE_DIR}/src/files/module_boundary.h
  ${PROJECT_SOURCE_DIR}/src/embed/module_entries.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${crossing_headers})
set(fingerprint "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} ${CMAKE_BUILD_TYPE} ${SKERRY_SANITIZERS}")
foreach(header IN LISTS crossing_headers)
  file(READ ${header} text)
  string(SHA256 fingerprint "${fingerprint}${text}")
endforeach()
string(SUBSTRING ${fingerprint} 0 12 fingerprint)
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/files/module_boundary.cpp TARGET_DIRECTORY skerry
  PROPERTIES COMPILE_DEFINITIONS SKERRY_MODULE_BUILD="${PROJECT_VERSION}-${fingerprint}")
