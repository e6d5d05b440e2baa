# A test that needs the model requires the fixture embedding-model. It finds Xenova/all-MiniLM-L6-v2, in both
# precisions, by setting XDG_CACHE_HOME to SKERRY_MODEL_CACHE.
set(SKERRY_MODEL_CACHE ${PROJECT_SOURCE_DIR}/.deps/models CACHE PATH "Where the tests keep their embedding model")
if(NOT TARGET skerry-module-onnx OR NOT TARGET skerry-module-hub)
  return()
endif()

add_test(NAME embed.model COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fetch-model.sh $<TARGET_FILE:skerry-shell> ${SKERRY_MODEL_CACHE})
set_tests_properties(embed.model PROPERTIES FIXTURES_SETUP embedding-model SKIP_RETURN_CODE 77)

add_python_tests(embed tokenizers,onnxruntime reference)
add_python_tests(embed unittest folders hub)

add_executable(skerry-embed-tests api_test.cpp)
target_link_libraries(skerry-embed-tests PRIVATE skerry_test_support GTest::gtest_main)
add_dependencies(skerry-embed-tests skerry-modules)
add_test(NAME embed.api COMMAND skerry-embed-tests)

get_target_property(runtime_version skerry-module-onnx RUNTIME_VERSION)
set_tests_properties(embed.api embed.reference embed.folders embed.hub PROPERTIES FIXTURES_REQUIRED embedding-model
  ENVIRONMENT "SKERRY_ONNX_VERSION=${runtime_version};SKERRY_MODEL_CACHE=${SKERRY_MODEL_CACHE}")
