add_executable(skerry-tour tour.cpp)
target_link_libraries(skerry-tour PRIVATE skerry)
