# skerry-bench reads text and CSV files with these too.
set(text_sources csv_reader.cpp file_lines.cpp unicode.cpp)
add_library(skerry-shell-text STATIC ${text_sources})
target_include_directories(skerry-shell-text INTERFACE ${PROJECT_SOURCE_DIR}/apps)

# The subcommands that are programs of their own use these too.
set(common_sources error_report.cpp output.cpp process.cpp quoting.cpp sql_buffer.cpp transfer/progress.cpp
  transfer/sql_tokens.cpp)
add_library(skerry-shell-common STATIC ${common_sources})
target_include_directories(skerry-shell-common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(skerry-shell-common PUBLIC skerry skerry-shell-text)

file(GLOB shell_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp query/*.cpp transfer/*.cpp)
list(REMOVE_ITEM shell_sources ${text_sources} ${common_sources})
add_executable(skerry-shell ${shell_sources})
set_target_properties(skerry-shell PROPERTIES OUTPUT_NAME skerry)
target_link_libraries(skerry-shell PRIVATE
  skerry skerry-shell-common skerry_libedit_headers skerry_sqlite_headers ${CMAKE_DL_LIBS})

define_library_path(line_editor.cpp SKERRY_LIBEDIT ${SKERRY_LIBEDIT})
define_library_path(transfer/sqlite_library.cpp SKERRY_LIBSQLITE ${SQLite3_LIBRARIES})
link_standalone(skerry-shell)

# Makes the program that `skerry NAME` runs, from the sources that follow.
function(add_subcommand target name)
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME skerry-${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/skerry)
  add_dependencies(skerry-shell ${target})
endfunction()
