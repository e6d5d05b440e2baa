file(GLOB shard_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  *.cpp admin/*.cpp directory/*.cpp drivers/*.cpp fan_out/*.cpp routing/*.cpp sql/*.cpp)
list(REMOVE_ITEM shard_sources drivers/postgresql.cpp drivers/mysql.cpp directory/redis_store.cpp)
add_library(skerry-shard STATIC ${shard_sources})
target_include_directories(skerry-shard PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(skerry-shard
  PUBLIC skerry Threads::Threads
  PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json yaml-cpp::yaml-cpp SQLite3::SQLite3 skerry_xxhash
          skerry_utf8proc_headers ${SKERRY_LIBUTF8PROC})

# For the command, the tests and the benchmarks, which reach past the public headers.
add_library(skerry-shard-internals INTERFACE)
target_include_directories(skerry-shard-internals INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(skerry-shard-internals INTERFACE skerry-shard fmt::fmt-header-only)

# Each server's client is optional.
function(add_client source macro header folder library)
  find_path(${macro}_FOLDER ${header} PATH_SUFFIXES ${folder})
  find_library(${macro}_FILE ${library} PATH_SUFFIXES ${folder})
  if(NOT ${macro}_FOLDER OR NOT ${macro}_FILE)
    message(NOTICE "skerry shard is built without lib${library}")
    return()
  endif()
  target_sources(skerry-shard PRIVATE ${source})
  target_include_directories(skerry-shard SYSTEM PRIVATE ${${macro}_FOLDER})
  target_link_libraries(skerry-shard PRIVATE ${${macro}_FILE})
  target_compile_definitions(skerry-shard PRIVATE ${macro})
  target_compile_definitions(skerry-shard-internals INTERFACE ${macro})
endfunction()
add_client(drivers/postgresql.cpp SKERRY_HAS_LIBPQ libpq-fe.h postgresql pq)
add_client(drivers/mysql.cpp SKERRY_HAS_LIBMARIADB mariadb_com.h mariadb mariadb)
add_client(directory/redis_store.cpp SKERRY_HAS_HIREDIS hiredis/hiredis.h "" hiredis)

add_subcommand(skerry-shard-command shard cli/main.cpp cli/printing.cpp)
target_link_libraries(skerry-shard-command PRIVATE
  skerry-shard-internals skerry-shell-common nlohmann_json::nlohmann_json CLI11::CLI11)
