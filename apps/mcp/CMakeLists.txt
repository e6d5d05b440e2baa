file(GLOB mcp_sources CONFIGURE_DEPENDS *.cpp)
add_subcommand(skerry-mcp mcp ${mcp_sources})
target_link_libraries(skerry-mcp PRIVATE skerry-notes skerry-shell-common nlohmann_json::nlohmann_json)
