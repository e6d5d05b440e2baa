file(GLOB shell_sources CONFIGURE_DEPENDS *.cpp)
add_executable(skerry-shell ${shell_sources})
set_target_properties(skerry-shell PROPERTIES OUTPUT_NAME skerry)
target_link_libraries(skerry-shell PRIVATE skerry skerry_libedit_headers ${CMAKE_DL_LIBS})

# The name with the interface version, which is there without the development package too.
file(REAL_PATH ${SKERRY_LIBEDIT} libedit_file)
string(REGEX REPLACE "(\\.so\\.[0-9]+)[.0-9]*$" "\\1" libedit_file ${libedit_file})
set_source_files_properties(line_editor.cpp PROPERTIES COMPILE_DEFINITIONS SKERRY_LIBEDIT="${libedit_file}")

# Binding to a shared C++ runtime would take longer than a small query.
if(NOT SKERRY_SANITIZERS)
  target_link_options(skerry-shell PRIVATE -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL)
endif()
