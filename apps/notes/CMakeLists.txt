file(GLOB notes_sources CONFIGURE_DEPENDS *.cpp)
add_library(skerry-notes STATIC ${notes_sources})
target_link_libraries(skerry-notes
  PUBLIC skerry skerry-shell-text
  PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp skerry_xxhash skerry_cmark_headers
          ${SKERRY_LIBCMARK} skerry_utf8proc_headers ${SKERRY_LIBUTF8PROC})

file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
add_subcommand(skerry-notes-command notes ${command_sources})
target_link_libraries(skerry-notes-command PRIVATE
  skerry-notes skerry-shell-common fmt::fmt-header-only nlohmann_json::nlohmann_json CLI11::CLI11)
