include(GoogleTest)

add_library(skerry_test_support STATIC support/simulated_disk.cpp)
target_include_directories(skerry_test_support PUBLIC ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(skerry_test_support PUBLIC skerry fmt::fmt-header-only Threads::Threads)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
if(unit_sources)
  add_executable(skerry-unit-tests ${unit_sources})
  target_link_libraries(skerry-unit-tests PRIVATE skerry_test_support SQLite3::SQLite3 GTest::gtest_main
    hwy::hwy skerry_xxhash skerry_fast_float)
  add_dependencies(skerry-unit-tests skerry-modules)
  gtest_discover_tests(skerry-unit-tests TEST_PREFIX unit. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endif()

# The runners.

add_library(skerry_shell_process STATIC runner/shell_process.cpp)
target_include_directories(skerry_shell_process PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(skerry_shell_process PUBLIC SKERRY_SHELL="$<TARGET_FILE:skerry-shell>")

add_executable(skerry-cases runner/cases_main.cpp runner/case_file.cpp)
target_link_libraries(skerry-cases PRIVATE skerry_shell_process nlohmann_json::nlohmann_json)
add_dependencies(skerry-cases skerry-shell)

file(GLOB logic_sources CONFIGURE_DEPENDS runner/logic_*.cpp)
add_executable(skerry-sqllogictest runner/sqllogictest_main.cpp runner/md5.cpp ${logic_sources})
target_include_directories(skerry-sqllogictest PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(skerry-sqllogictest PRIVATE skerry SQLite3::SQLite3 fmt::fmt-header-only)

set(samples ${CMAKE_CURRENT_SOURCE_DIR}/runner/samples)
set(expect_failure ${CMAKE_CURRENT_SOURCE_DIR}/expect-failure.sh)
add_test(NAME runner.sqllogictest_passes_right_results COMMAND skerry-sqllogictest --checkpoint ${samples}/right.test)
add_test(NAME runner.sqllogictest_fails_wrong_results
  COMMAND ${expect_failure} "1 passed, 6 failed" $<TARGET_FILE:skerry-sqllogictest> ${samples}/wrong.test)
add_test(NAME runner.sqllogictest_judges_what_sqlite_passes COMMAND ${expect_failure} "1 passed, 1 failed, 1 left out"
  $<TARGET_FILE:skerry-sqllogictest> --compare ${samples}/differs.test)
add_test(NAME runner.cases_fails_wrong_results
  COMMAND ${expect_failure} "0 passed, 6 failed" $<TARGET_FILE:skerry-cases> ${samples}/wrong.cases)

# The project's own cases, the shell as a process, and the tour.

file(GLOB case_files CONFIGURE_DEPENDS sql/*.cases)
foreach(file IN LISTS case_files)
  cmake_path(GET file STEM name)
  add_test(NAME cases.${name} COMMAND skerry-cases ${file})
endforeach()

file(GLOB shell_test_sources CONFIGURE_DEPENDS shell/*.cpp)
add_executable(skerry-shell-tests ${shell_test_sources})
target_link_libraries(skerry-shell-tests PRIVATE skerry_shell_process SQLite3::SQLite3 GTest::gtest_main)
target_compile_definitions(skerry-shell-tests PRIVATE SKERRY_SQLITE3_LIBRARY="$<TARGET_SONAME_FILE:skerry-sqlite3>")
add_dependencies(skerry-shell-tests skerry-shell skerry-sqlite3)
gtest_discover_tests(skerry-shell-tests TEST_PREFIX shell. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

add_test(NAME tour COMMAND skerry-tour)
set_tests_properties(tour PROPERTIES
  PASS_REGULAR_EXPRESSION "refused: UNIQUE.*Skerryvore saw 38182 gales.*mean wind was 20 knots")

add_subdirectory(bindings)

# Parquet against pyarrow and DuckDB, graphs against NetworkX, and the MCP server with the official client.

function(add_python_tests folder modules)
  foreach(name IN LISTS ARGN)
    add_test(NAME ${folder}.${name}
      COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/with-python.sh $<TARGET_FILE:skerry-shell> ${modules} ${folder} ${name})
    set_tests_properties(${folder}.${name} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endfunction()

if(TARGET skerry-module-parquet)
  add_python_tests(parquet duckdb,pyarrow reading writing corpus module)
endif()
add_python_tests(graphs networkx,scipy generated published)
add_python_tests(mcp mcp protocol database notes)
add_python_tests(notes unittest reading freshness links ranking)
add_subdirectory(shard)
add_subdirectory(embed)
if(TARGET skerry-embed-tests)
  add_python_tests(mcp mcp model)
  add_python_tests(notes unittest meaning)
  set_tests_properties(mcp.model notes.meaning PROPERTIES
    FIXTURES_REQUIRED embedding-model ENVIRONMENT SKERRY_MODEL_CACHE=${SKERRY_MODEL_CACHE})
endif()

# A quick share of each stress check, and the planted faults that they must report.

file(GLOB stress_sources CONFIGURE_DEPENDS stress/*.cpp)
add_executable(skerry-stress ${stress_sources})
target_link_libraries(skerry-stress PRIVATE skerry_test_support)

add_test(NAME stress.crashes COMMAND skerry-stress crashes 1 5000)
add_test(NAME stress.bits COMMAND skerry-stress bits 1 1000)
add_test(NAME stress.history COMMAND skerry-stress history 1 6)
add_test(NAME stress.kills COMMAND skerry-stress kills 1 75)

function(add_stress_control check seed count control report)
  add_test(NAME stress.${check}_catches_${control}
    COMMAND ${expect_failure} ${report} $<TARGET_FILE:skerry-stress> ${check} ${seed} ${count} ${control})
endfunction()

add_stress_control(crashes 1 600 no-log-sync "no allowed state")
add_stress_control(crashes 1 600 no-file-sync "power loss")
add_stress_control(bits 1 1 changed-row "wrong rows")
add_stress_control(history 1 2 lost-update "lost update:")
add_stress_control(history 1 2 write-skew "write skew")
add_stress_control(history 1 2 phantom "phantom:")
add_stress_control(history 1 2 shifting-snapshot "shifting snapshot:")
add_stress_control(history 1 2 duplicate-key "duplicate key:")
add_stress_control(history 1 2 orphan "orphan:")
add_stress_control(kills 1 25 lost-log "lost commit:")

# Tests on outside data. SKERRY_TEST_DATA is read when they run, so setting it needs no new build.

function(add_data_test name)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/with-data.sh ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

add_data_test(cases.shared_sql cases $<TARGET_FILE:skerry-cases> sql.cases)
add_data_test(cases.shared_search cases $<TARGET_FILE:skerry-cases> search.cases)
add_data_test(cases.shared_files cases $<TARGET_FILE:skerry-cases> files.cases)
add_data_test(cases.shared_graph cases $<TARGET_FILE:skerry-cases> graph.cases)

set(corpus ${PROJECT_BINARY_DIR}/sqllogictest)
set(corpus_files "")
foreach(name select1 select2 select3 select4 select5)
  set(file test/${name}.test)
  list(APPEND corpus_files ${file})
  add_data_test(sqllogictest.${name} run $<TARGET_FILE:skerry-sqllogictest> ${corpus}/${file})
  add_data_test(sqllogictest.${name}_checkpointed run $<TARGET_FILE:skerry-sqllogictest> --checkpoint ${corpus}/${file})
  set_tests_properties(sqllogictest.${name} sqllogictest.${name}_checkpointed PROPERTIES FIXTURES_REQUIRED corpus)
endforeach()
add_data_test(sqllogictest.unpack unpack ${corpus} ${corpus_files})
set_tests_properties(sqllogictest.unpack PROPERTIES FIXTURES_SETUP corpus)

add_subdirectory(differential)
add_subdirectory(fuzz)
