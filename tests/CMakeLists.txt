include(GoogleTest)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
if(unit_sources)
  add_executable(skerry-unit-tests ${unit_sources})
  target_include_directories(skerry-unit-tests PRIVATE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(skerry-unit-tests PRIVATE skerry SQLite3::SQLite3 GTest::gtest_main
    fmt::fmt-header-only hwy::hwy Threads::Threads skerry_xxhash skerry_fast_float)
  gtest_discover_tests(skerry-unit-tests TEST_PREFIX unit. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endif()
