# ONNX Runtime is not instrumented, but it runs on the caller's threads alone, so the sanitizers still see the rest.
find_package(onnxruntime 1.17 CONFIG QUIET)
find_path(SKERRY_ONNX_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(NOT onnxruntime_FOUND OR NOT SKERRY_ONNX_INCLUDE_DIR)
  leave_out_module(onnx "embed() needs ONNX Runtime 1.17 or later")
  return()
endif()
add_bare_module(onnx onnxruntime::onnxruntime)
target_include_directories(skerry-module-onnx SYSTEM PRIVATE ${SKERRY_ONNX_INCLUDE_DIR})
