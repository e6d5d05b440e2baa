# Apart from the onnx module, so that only a download pays for loading libcurl.
if(SKERRY_SANITIZERS)
  leave_out_module(hub "it serves the onnx module, which is off under the sanitizers")
  return()
endif()

find_package(CURL 7.85 QUIET)
find_package(OpenSSL 3 QUIET COMPONENTS Crypto)
if(CURL_FOUND AND OpenSSL_FOUND)
  add_bare_module(hub CURL::libcurl OpenSSL::Crypto)
else()
  leave_out_module(hub "downloading a model needs libcurl 7.85 and OpenSSL 3, or later")
endif()
