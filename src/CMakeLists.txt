set(layers base io storage txn sql catalog exec plan functions vector text graph files embed api)
list(TRANSFORM layers APPEND /*.cpp OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})

add_library(skerry STATIC ${sources})
add_library(Skerry::skerry ALIAS skerry)
# It is also linked into shared libraries. Hidden symbols keep its calls as direct as in a program.
set_target_properties(skerry PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_compile_features(skerry PUBLIC cxx_std_20)
target_include_directories(skerry PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(skerry PRIVATE SKERRY_VERSION="${PROJECT_VERSION}")
# Otherwise every file gets a static initializer, and running those pages in much of a program at its start.
target_compile_definitions(skerry PRIVATE FMT_USE_LOCALE=0)
target_link_libraries(skerry PRIVATE fmt::fmt-header-only hwy::hwy skerry_xxhash skerry_fast_float Threads::Threads)
target_link_libraries(skerry PRIVATE skerry_utf8proc_headers ${CMAKE_DL_LIBS})
define_library_path(text/unicode.cpp SKERRY_LIBUTF8PROC ${SKERRY_LIBUTF8PROC})
define_library_path(embed/characters.cpp SKERRY_LIBUTF8PROC ${SKERRY_LIBUTF8PROC})
target_link_libraries(skerry PRIVATE skerry_zlib_headers skerry_zstd_headers)
define_library_path(files/gzip.cpp SKERRY_LIBZ ${SKERRY_LIBZ})
define_library_path(files/zstd.cpp SKERRY_LIBZSTD ${SKERRY_LIBZSTD})
target_link_libraries(skerry PRIVATE skerry_pcre2_headers)
define_library_path(functions/regex.cpp SKERRY_LIBPCRE2 ${SKERRY_LIBPCRE2})

# xxHash picks its instructions when it is compiled, so checksum() picks between two builds of it.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(storage/checksum_avx2.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
  # In a shared library, the default way to reach a thread's variables is a full call.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(skerry PRIVATE -mtls-dialect=gnu2)
  endif()
endif()

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 takes the payload of an empty std::optional there for an uninitialized read.
  set_source_files_properties(functions/moment.cpp PROPERTIES COMPILE_OPTIONS -Wno-maybe-uninitialized)
endif()
