# With SKERRY_UNITY, the sources of a folder are compiled together, which more than halves the time of a cold build.
# It is for CI. An optimized library is never built so, since it must be the one that users get.

# These have private names that clash with a neighbour's. Every file of src/functions has a table of one name.
set(sources_apart
  src/api/[a-z_]*pragmas src/base/thread_pool src/exec/foreign_keys src/files/paths src/functions/.* src/text/posting_cursor
  "src/plan/(access_path|column_types|decorrelation)" tests/stress/crashes "tests/unit/(.*functions|convert)_test"
  "bench/publish/(html|plain|plot)" "bench/search/(bm25|text)" "bench/suites/(oltp|production_disk|features_data)"
  "bench/tests/(bench|custom_file)_test")
list(JOIN sources_apart | sources_apart)

function(unite target)
  get_target_property(sources ${target} SOURCES)
  get_target_property(base ${target} SOURCE_DIR)
  set(count 0)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${base})
    if(NOT source MATCHES "\\.cpp$" OR source MATCHES "/(${sources_apart})\\.cpp$")
      continue()
    endif()
    file(STRINGS ${source} includes_itself REGEX "foreach_target")
    if(NOT includes_itself)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME folder)
      # Parts of this size keep both cores busy.
      math(EXPR part "${count} / 30")
      math(EXPR count "${count} + 1")
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${folder}_${part})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # These two would be about the neighbours' names. The linter sees each file alone.
  target_compile_options(${target} PRIVATE -Wno-shadow $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

set(united skerry-bench-core skerry-bench-tests skerry-unit-tests skerry-shell-tests skerry-stress skerry-differential
  skerry-mcp skerry-notes skerry-shard skerry-shard-tests)
if(SKERRY_SANITIZERS)
  list(APPEND united skerry skerry-shell skerry-sqlite3)
endif()
foreach(target IN LISTS united)
  if(SKERRY_UNITY AND TARGET ${target})
    unite(${target})
  endif()
endforeach()
