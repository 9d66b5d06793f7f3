# Static, so that its own start adds little to a supervisor's figure.
add_executable(bench_stamp stamp.cpp)
target_link_options(bench_stamp PRIVATE -static)

add_executable(bench_agents agents.cpp)
target_link_libraries(bench_agents PRIVATE membership)
target_compile_options(bench_agents PRIVATE ${quick_to_compile})

set_target_properties(bench_stamp bench_agents PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
