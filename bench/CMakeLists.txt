set(SKERRY_BENCH_DEPS ${PROJECT_SOURCE_DIR}/.deps CACHE PATH "The folder that was given to bench/fetch-peers")

set(build_info ${CMAKE_CURRENT_BINARY_DIR}/generated/build_info.h)
add_custom_target(skerry-bench-build-info
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${build_info} -DBUILD_TYPE=$<CONFIG>
    "-DCOMPILER=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/build_info.cmake
  BYPRODUCTS ${build_info} COMMENT "Noting the commit" VERBATIM)

# An object library, because nothing refers to a driver: it registers itself.
file(GLOB sources CONFIGURE_DEPENDS analytics/*.cpp custom/*.cpp drivers/*.cpp graph/*.cpp harness/*.cpp publish/*.cpp
  report/*.cpp scale/*.cpp search/*.cpp suites/*.cpp)
add_library(skerry-bench-core OBJECT commands.cpp ${sources})
add_dependencies(skerry-bench-core skerry-bench-build-info)
target_include_directories(skerry-bench-core
  PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(skerry-bench-core
  PRIVATE skerry SQLite3::SQLite3 fmt::fmt-header-only nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_link_libraries(skerry-bench-core PUBLIC skerry-notes PRIVATE skerry-shell-text skerry_xxhash yaml-cpp::yaml-cpp)

set_source_files_properties(drivers/sqlite.cpp PROPERTIES
  COMPILE_DEFINITIONS SKERRY_SQLITE3_LIBRARY="$<TARGET_SONAME_FILE:skerry-sqlite3>")

# The glob makes a build notice what was fetched after the first configuration.
file(GLOB fetched CONFIGURE_DEPENDS ${SKERRY_BENCH_DEPS}/include/*.h ${SKERRY_BENCH_DEPS}/lib/*.so)
find_library(duckdb_library duckdb PATHS ${SKERRY_BENCH_DEPS}/lib NO_DEFAULT_PATH NO_CACHE)
find_library(duckdb_library duckdb NO_CACHE)
find_path(duckdb_include duckdb.h PATHS ${SKERRY_BENCH_DEPS}/include NO_CACHE)
if(duckdb_library AND duckdb_include)
  set_source_files_properties(drivers/duckdb.cpp PROPERTIES COMPILE_OPTIONS -idirafter${duckdb_include})
  target_link_libraries(skerry-bench-core PRIVATE ${duckdb_library})
else()
  if(duckdb_library)
    set(reason "duckdb.h was not found at build time (bench/fetch-peers gets it)")
  else()
    set(reason "libduckdb was not found at build time (bench/fetch-peers gets it)")
  endif()
  set_source_files_properties(drivers/duckdb.cpp PROPERTIES
    COMPILE_DEFINITIONS "SKERRY_BENCH_DUCKDB_MISSING=\"${reason}\"")
endif()

# Adapters and the peers that they need are looked for when the program runs.
set_property(SOURCE drivers/adapter.cpp drivers/duckdb_command_line.cpp drivers/postgresql_server.cpp
  drivers/sqlite_search.cpp search/cache.cpp tests/adapter_test.cpp
  APPEND PROPERTY COMPILE_DEFINITIONS
  SKERRY_BENCH_ADAPTERS="${CMAKE_CURRENT_SOURCE_DIR}/adapters" SKERRY_BENCH_DEPS="${SKERRY_BENCH_DEPS}"
  SKERRY_BENCH_TOOLS="${CMAKE_CURRENT_SOURCE_DIR}/search/tools")

set_source_files_properties(analytics/inputs.cpp PROPERTIES
  COMPILE_DEFINITIONS SKERRY_BENCH_ANALYTICS_TOOLS="${CMAKE_CURRENT_SOURCE_DIR}/analytics/tools")

set_source_files_properties(scale/source_text.cpp PROPERTIES
  COMPILE_DEFINITIONS SKERRY_BENCH_SCALE_TEXT="${CMAKE_CURRENT_SOURCE_DIR}/scale/text")

find_library(libpq_library pq NO_CACHE)
find_path(libpq_include libpq-fe.h PATH_SUFFIXES postgresql NO_CACHE)
set(postgresql_sources drivers/postgresql.cpp drivers/postgresql_client.cpp drivers/postgresql_given.cpp
  drivers/pgvector.cpp)
if(libpq_library AND libpq_include)
  set_property(SOURCE ${postgresql_sources} APPEND PROPERTY COMPILE_OPTIONS -idirafter${libpq_include})
  target_link_libraries(skerry-bench-core PRIVATE ${libpq_library})
else()
  set_property(SOURCE ${postgresql_sources} APPEND PROPERTY COMPILE_DEFINITIONS SKERRY_BENCH_LIBPQ_MISSING)
endif()

# Apart from the core, since the router's own headers are on its path.
file(GLOB shard_sources CONFIGURE_DEPENDS shard/*.cpp)
add_library(skerry-bench-shard OBJECT ${shard_sources})
target_include_directories(skerry-bench-shard PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(skerry-bench-shard PRIVATE skerry-shard-internals)
target_compile_definitions(skerry-bench-shard PRIVATE
  SKERRY_BENCH_SERVE="${CMAKE_CURRENT_SOURCE_DIR}/shard/serve.py" SKERRY_BENCH_DEPS="${SKERRY_BENCH_DEPS}")
if(libpq_library AND libpq_include)
  target_compile_options(skerry-bench-shard PRIVATE -idirafter${libpq_include})
endif()

add_executable(skerry-bench main.cpp)
# The `start` workload runs the shell that lies beside the program.
add_dependencies(skerry-bench skerry-sqlite3 skerry-shell)
target_link_libraries(skerry-bench PRIVATE skerry-bench-core skerry-bench-shard CLI11::CLI11)
if(SKERRY_SANITIZERS)
  set_source_files_properties(report/build.cpp PROPERTIES COMPILE_DEFINITIONS SKERRY_BENCH_SANITIZED)
endif()

if(SKERRY_BUILD_TESTS)
  enable_testing()
  include(GoogleTest)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/*.cpp)
  add_executable(skerry-bench-tests ${test_sources})
  add_dependencies(skerry-bench-tests skerry-sqlite3 skerry-shell)
  target_link_libraries(skerry-bench-tests PRIVATE skerry-bench-core nlohmann_json::nlohmann_json GTest::gtest_main)
  set_source_files_properties(tests/custom_test.cpp PROPERTIES
    COMPILE_DEFINITIONS SKERRY_BENCH_EXAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/examples")
  gtest_discover_tests(skerry-bench-tests TEST_PREFIX bench. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES ENVIRONMENT SKERRY_BENCH_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache)
  find_program(python_program python3 HINTS ${SKERRY_BENCH_DEPS}/peers/bin NO_CACHE)
  if(python_program)
    foreach(tool analytics_tools download read_hdf5)
      add_test(NAME bench.${tool} COMMAND ${python_program} -B ${PROJECT_SOURCE_DIR}/tests/bench/test_${tool}.py)
      set_tests_properties(bench.${tool} PROPERTIES SKIP_RETURN_CODE 77)
    endforeach()
  endif()
  add_test(NAME bench.figures_in_the_docs WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/docs
    COMMAND skerry-bench report figures/results.json --into benchmarks.md --out figures --check)
  # Any other build refuses to run.
  if(CMAKE_BUILD_TYPE MATCHES "Rel" AND NOT SKERRY_SANITIZERS)
    add_test(NAME bench.results_schema COMMAND ${PROJECT_SOURCE_DIR}/tests/bench/run.sh $<TARGET_FILE:skerry-bench>)
    set_tests_properties(bench.results_schema PROPERTIES
      SKIP_RETURN_CODE 77 ENVIRONMENT SKERRY_BENCH_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache)
    add_test(NAME bench.shard COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/shard.sh $<TARGET_FILE:skerry-bench>)
  endif()
endif()
